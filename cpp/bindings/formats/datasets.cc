// Reading TFDS folders, and writing shards.
#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/formats/formats.h"
#include "bindings/or_none.h"
#include "bindings/remote.h"
#include "feedline/codecs/example/encoder.h"
#include "feedline/codecs/tfds/parser.h"
#include "feedline/formats/row_set.h"
#include "feedline/formats/tfrecord/sharded_writer.h"
#include "feedline/ops/op.h"
#include "feedline/value/rows.h"

namespace feedline::bindings {
namespace {

using Sizes = std::vector<int64_t>;

tfds::Leaf make_leaf(py::handle key, std::string_view dtype, const Sizes& sequences,
                     std::vector<std::string> sequence_keys, const Sizes& shape,
                     tfds::Leaf::Encoding encoding, py::handle filler,
                     const OrNone<OpPtr>& decode_image) {
  return {text_of(key),
          dtype_named(dtype),
          shape_of(sequences),
          std::move(sequence_keys),
          shape_of(shape),
          encoding,
          filler.is_none() ? std::nullopt : std::optional(from_python(filler).as_array()),
          [op = OpPtr(decode_image)](const Array& files) {
            OpCall call;
            return op->apply(files, call).as_array();
          }};
}

// Encodes every row before it writes one, so that a refused batch leaves nothing behind.
void write_rows(ShardedWriter& writer, const Value& columns) {
  ExampleEncoder encoder;
  std::vector<Buffer> rows(row_count(columns));
  std::vector<std::string_view> payloads(rows.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    try {
      rows[row] = Buffer::copy_of(encoder.encode(row_of(columns, static_cast<int64_t>(row))));
    } catch (Error& error) {
      error.place.record = row;
      throw;
    }
    payloads[row] = rows[row].view();
  }
  writer.write(payloads);
}

// Deals out rows that are records already, without bringing them into Python.
void write_records(ShardedWriter& writer, const RowSet& records,
                   const std::vector<uint64_t>& numbers) {
  for (const uint64_t number : numbers) {
    if (number >= records.size()) reject("there is no record ", number);
    const Value record = records.row(number);
    const std::string_view payload = record.as_bytes().view();
    writer.write({&payload, 1});
  }
}

template <class Writer, class... Options>
std::shared_ptr<ShardedWriter> open_shards(py::handle name, uint64_t amount,
                                           std::string_view compression, py::handle storage,
                                           Options... options) {
  const StorePtr store = store_of(storage);
  const std::string prefix = text_of(name);
  const WithoutGil released;
  return make_process_bound<Writer>(prefix, amount,
                                    compression_named(compression).value_or(Compression::kNone),
                                    store, options...);
}

void bind_sharded_writer(py::module_& module) {
  using Release = py::call_guard<WithoutGil>;
  const auto write = [](ShardedWriter& writer, std::string_view payload) {
    writer.write({&payload, 1});
  };
  py::class_<ShardedWriter, std::shared_ptr<ShardedWriter>>(module, "ShardedWriter")
      .def_static("dealing", open_shards<DealingWriter>)
      .def_static("rolling", open_shards<RollingWriter, bool>)
      .def("write", write, Release())
      .def("write_features",
           [write](ShardedWriter& writer, py::handle features) {
             const Value value = from_python(features);
             const WithoutGil released;
             write(writer, ExampleEncoder().encode(value));
           })
      .def("write_rows",
           [](ShardedWriter& writer, py::handle columns) {
             const Value value = from_python(columns);
             const WithoutGil released;
             write_rows(writer, value);
           })
      .def("write_records", write_records, Release())
      .def("close", &ShardedWriter::close, Release())
      .def("abandon", &ShardedWriter::abandon, Release())
      .def("paths", [](ShardedWriter& writer) {
        std::optional<WithoutGil> released(std::in_place);
        const std::vector<std::string> paths = writer.paths();
        released.reset();
        py::list names;
        for (const std::string& path : paths) names.append(to_str(path));
        return names;
      });
}

}  // namespace

void bind_datasets(py::module_& module) {
  using Encoding = tfds::Leaf::Encoding;
  py::native_enum<Encoding>(module, "TfdsEncoding", "enum.Enum")
      .value("none", Encoding::kNone)
      .value("bytes", Encoding::kBytes)
      .value("zlib", Encoding::kZlib)
      .value("image", Encoding::kImage)
      .finalize();
  py::class_<tfds::Leaf>(module, "TfdsLeaf").def(py::init(&make_leaf));
  module.def("tfds_parser", [](py::handle skeleton, std::vector<tfds::Leaf> leaves) {
    return tfds::make_parser(from_python(skeleton), std::move(leaves));
  });
  bind_sharded_writer(module);
}

}  // namespace feedline::bindings
