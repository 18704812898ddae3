// The input is a recipe for a tree of Arrow arrays. Their buffers are as long as they must be, but
// hold any bytes. They are refused, or give rows that survive being packed.
#include <fuzzer/FuzzedDataProvider.h>

#include <cstring>
#include <deque>

#include "feedline/formats/arrow/columns.h"
#include "feedline/formats/arrow/records.h"
#include "feedline/value/rows.h"
#include "fuzzing.h"

namespace feedline {
namespace {

constexpr int kDeepest = 4;

// Owns all that the structs point to. Each buffer is a block of its own, for the sanitizer.
class Producer {
 public:
  explicit Producer(FuzzedDataProvider& recipe) : recipe_(recipe) {}

  struct Node {
    ArrowSchema schema = {};
    ArrowArray array = {};
    std::string name;
    std::vector<const void*> buffers;
    std::vector<ArrowSchema*> child_schemas;
    std::vector<ArrowArray*> child_arrays;
  };

  Node& make(const char* format, int64_t length, int depth) {
    Node& node = nodes_.emplace_back();
    node.name = concat("k", nodes_.size());
    node.array.length = length;
    node.array.offset = recipe_.ConsumeIntegralInRange(0, 3);
    node.array.null_count = -1;
    const int64_t places = node.array.offset + length;
    node.buffers.push_back(recipe_.ConsumeBool() ? bytes((places + 7) / 8) : nullptr);
    fill(node, format, places, depth);
    node.schema.format = format;
    node.schema.name = node.name.c_str();
    node.schema.n_children = node.array.n_children = std::ssize(node.child_arrays);
    node.schema.children = node.child_schemas.data();
    node.array.children = node.child_arrays.data();
    node.array.n_buffers = std::ssize(node.buffers);
    node.array.buffers = node.buffers.data();
    return node;
  }

 private:
  void fill(Node& node, std::string_view format, int64_t places, int depth) {
    const auto any_length = [this] { return recipe_.ConsumeIntegralInRange(0, 12); };
    if (format == "+s") {
      for (int count = recipe_.ConsumeIntegralInRange(1, 3); count > 0; --count)
        add_child(node, places, depth);
    } else if (format == "+w:2") {
      add_child(node, 2 * places, depth);
    } else if (format == "+l" || format == "+vl") {
      node.buffers.push_back(small_numbers(places + 1));
      if (format == "+vl") node.buffers.push_back(small_numbers(places));
      add_child(node, any_length(), depth);
    } else if (format == "+r") {
      node.buffers.clear();
      const int64_t runs = any_length();
      add_child(node, make("i", runs, kDeepest));
      add_child(node, runs, depth);
    } else if (format == "d:38,9") {
      node.buffers.push_back(bytes(16 * places));
    } else if (format == "z") {
      const int32_t* offsets = small_numbers(places + 1);
      node.buffers.insert(node.buffers.end(), {offsets, bytes(std::max(offsets[places], 0))});
    } else if (format == "vz") {
      const int32_t* views = small_numbers(4 * places);
      const int64_t size = 20 + any_length();
      auto* sizes = bytes(sizeof size);
      std::memcpy(sizes, &size, sizeof size);
      node.buffers.insert(node.buffers.end(), {views, bytes(size), sizes});
    } else if (format == "i") {
      node.buffers.push_back(small_numbers(places));
      if (depth == kDeepest || !recipe_.ConsumeBool()) return;
      Node& values = make(any_format(depth + 1), any_length(), depth + 1);
      node.schema.dictionary = &values.schema;
      node.array.dictionary = &values.array;
    } else {
      node.buffers.push_back(bytes(format == "b"     ? (places + 7) / 8
                                   : format == "w:3" ? 3 * places
                                                     : 4 * places));
    }
  }

  const char* any_format(int depth) {
    constexpr std::array kFormats = {"i",      "f",  "b",  "z",  "vz",  "w:3", "tdD",
                                     "d:38,9", "+r", "+s", "+l", "+vl", "+w:2"};
    constexpr size_t kFlat = 8;
    return kFormats[recipe_.ConsumeIntegralInRange<size_t>(
        0, (depth < kDeepest ? kFormats.size() : kFlat) - 1)];
  }

  void add_child(Node& parent, int64_t length, int depth) {
    add_child(parent, make(any_format(depth + 1), length, depth + 1));
  }

  static void add_child(Node& parent, Node& child) {
    parent.child_schemas.push_back(&child.schema);
    parent.child_arrays.push_back(&child.array);
  }

  char* bytes(size_t size) {
    char* block = blocks_.emplace_back(std::make_unique<char[]>(size)).get();
    if (size > 0) recipe_.ConsumeData(block, size);
    return block;
  }

  // Mostly rising, so that they are often sound offsets.
  int32_t* small_numbers(size_t count) {
    auto* numbers = reinterpret_cast<int32_t*>(bytes(count * sizeof(int32_t)));
    for (size_t i = 0; i < count; ++i) numbers[i] = (i > 0 ? numbers[i - 1] : 0) + numbers[i] % 4;
    return numbers;
  }

  FuzzedDataProvider& recipe_;
  std::deque<Node> nodes_;
  std::vector<std::unique_ptr<char[]>> blocks_;
};

}  // namespace

void check(std::string_view bytes) {
  FuzzedDataProvider recipe(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  Producer producer(recipe);
  const int64_t rows = recipe.ConsumeIntegralInRange(1, 6);
  const Producer::Node& table = producer.make("+s", rows, 0);
  const ArrowRun run = {&table.array, 0, rows};
  Value columns;
  if (!succeeds([&] { columns = arrow_columns(ArrowField::of(table.schema, {}), {&run, 1}); }))
    return;
  require(row_count(columns) == rows);
  const ArrowRecords records(table.schema, {});
  for (const Buffer& row : records.pack(table.array, 0, rows)) {
    require(records.parse(Bytes(row)).items.size() == columns.children()->size());
  }
}

}  // namespace feedline
