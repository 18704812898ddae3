// Arrow tables, and files that a Python library decodes.
#include <pybind11/stl.h>

#include "bindings/calling.h"
#include "bindings/convert.h"
#include "bindings/formats/formats.h"
#include "bindings/remote.h"
#include "feedline/formats/arrow/records.h"
#include "feedline/formats/arrow/table.h"
#include "feedline/io/file_kind.h"

namespace feedline::bindings {
namespace {

template <class Struct>
Struct& in_capsule(py::handle capsule, const char* name) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (pointer == nullptr) throw take_raised(Code::kForeign);
  return *static_cast<Struct*>(pointer);
}

RowSetPtr table_rows(py::handle capsule) {
  RowSetPtr rows = arrow_rows(in_capsule<ArrowArrayStream>(capsule, "arrow_array_stream"),
                              {.are_arguments = false});
  // Releasing a batch may let go of NumPy arrays.
  const RowSet* pointer = rows.get();
  return {dropped_with_gil(new RowSetPtr(std::move(rows))), pointer};
}

std::shared_ptr<ArrowRecords> make_records(py::handle schema, std::vector<std::string> select,
                                           const py::dict& defaults) {
  ArrowOptions options = {std::move(select)};
  for (const auto [name, value] : defaults) {
    const std::string key = text_of(name);
    options.defaults[key] =
        under_key(key, [&value = value] { return from_python(value, Form::kArrays).as_array(); });
  }
  return std::make_shared<ArrowRecords>(in_capsule<ArrowSchema>(schema, "arrow_schema"), options);
}

// What a Python generator gives for one file. Its errors are feedline's own, and get their place.
class FileGenerator {
 public:
  FileGenerator(const SharedObject& open, std::shared_ptr<File> file,
                const CursorOptions& options) {
    iterator_ = use([&] {
      return share(call(open.get(), std::move(file), to_str(options.path), options.part,
                        options.start.record));
    });
  }

  // Gives `convert(item)` for the next item, or nothing at the end.
  template <class Convert>
  auto next(const Convert& convert) const {
    return use([&] {
      const py::object item = next_of(iterator_.get());
      return item ? std::optional(convert(item)) : std::nullopt;
    });
  }

 private:
  template <class Work>
  static auto use(const Work& work) -> decltype(work()) {
    return with_python([&] {
      try {
        return work();
      } catch (const Error& raised) {
        Error error = unwrapped(raised);
        const py::object key = py::getattr(carried_by(raised), "key", py::none());
        if (py::isinstance<py::str>(key)) error.place.key = text_of(key);
        error.of_machine = raised.cause && !raised.is_fault_of_data();
        throw Error(error);
      }
    });
  }

  SharedObject iterator_;
};

// Each item is (batch, first_row, bytes, decoder_bytes).
FormatPtr format_of_batches(std::shared_ptr<const ArrowRecords> records, py::object open) {
  const auto to_piece = [](const py::tuple& item) {
    const py::tuple capsules = call(item[0].attr("__arrow_c_array__"));
    return ArrowPiece{ArrowOwned(in_capsule<ArrowArray>(capsules[1], "arrow_array")),
                      item[1].cast<uint64_t>(), item[2].cast<uint64_t>(), item[3].cast<uint64_t>()};
  };
  return arrow_format(std::move(records),
                      [open = share(std::move(open)), to_piece](
                          std::unique_ptr<File> file, const CursorOptions& options) -> ArrowPieces {
                        return [generator = FileGenerator(open, std::move(file), options),
                                to_piece] { return generator.next(to_piece); };
                      });
}

// The generator gives lists of records, from the first that is asked for on.
class ListCursor final : public RecordCursor {
 public:
  ListCursor(SharedObject open, std::unique_ptr<File> file, CursorOptions options)
      : open_(std::move(open)),
        file_(std::move(file)),
        options_(std::move(options)),
        number_(options_.start.record) {}

  bool next(Record& record) override {
    while (taken_ == records_.size()) {
      if (!fill()) return false;
    }
    record = {{number_++, 0}, 0, std::move(records_[taken_++]), nullptr};
    return true;
  }

  bool is_compressed() const override { return true; }
  uint64_t held_bytes() const override { return bytes_; }

 private:
  bool fill() {
    try {
      if (!generator_) generator_.emplace(open_, std::move(file_), options_);
      records_.clear();
      taken_ = bytes_ = 0;
      return generator_
          ->next([this](py::handle list) {
            for (const py::handle one : list) {
              bytes_ += records_.emplace_back(Buffer::copy_of(one.cast<std::string_view>())).size();
            }
            return true;
          })
          .has_value();
    } catch (Error& error) {
      error.locate({.path = options_.path, .record = number_});
      throw;
    }
  }

  SharedObject open_;
  std::unique_ptr<File> file_;  // until the generator has it
  CursorOptions options_;
  std::optional<FileGenerator> generator_;
  uint64_t number_;
  std::vector<Buffer> records_;
  size_t taken_ = 0;
  uint64_t bytes_ = 0;
};

class ListFormat final : public RecordFormat {
 public:
  explicit ListFormat(py::object open) : open_(share(std::move(open))) {}

  std::unique_ptr<RecordCursor> open(std::unique_ptr<File> file,
                                     CursorOptions options) const override {
    return std::make_unique<ListCursor>(open_, std::move(file), std::move(options));
  }
  std::string key(const std::string& path, RecordPosition position) const override {
    return concat(path, ":", position.record);
  }
  bool has_offsets() const override { return false; }

 private:
  SharedObject open_;
};

void bind_open_file(py::module_& module) {
  using Release = py::call_guard<WithoutGil>;
  py::class_<File, std::shared_ptr<File>>(module, "OpenFile")
      .def(py::init([](py::handle name, py::handle storage) {
        const StorePtr store = store_of(storage);
        const std::string path = text_of(name);
        const WithoutGil released;
        return std::shared_ptr<File>(open_file(path, store));
      }))
      .def("size", &File::size)
      .def("version", [](const File& file) { return to_str(file.version()); })
      .def("is_remote", &File::is_remote)
      .def("buffer_limit", &File::buffer_limit)
      .def("limit_buffers", &File::limit_buffers, Release())
      .def(
          "hold_pages",
          [](const File& file, uint64_t bytes) {
            file.report_window({bytes, bytes, DecoderWindow::Kind::kParquetPages});
          },
          Release())
      .def("read", [](File& file, uint64_t offset, size_t size) {
        py::bytes bytes(nullptr, size);
        std::optional<WithoutGil> released(std::in_place);
        const size_t count = file.read_fully(offset, PyBytes_AS_STRING(bytes.ptr()), size);
        released.reset();
        if (count < size) fail(Code::kDataLoss, "the file was cut short while it was read");
        return bytes;
      });
}

}  // namespace

void bind_arrow(py::module_& module) {
  bind_open_file(module);
  module.attr("KIND_BYTES") = kKindBytes;
  module.def("describe_kind", [](std::string_view start) {
    const FileKind* kind = foreign_kind(start);
    return kind != nullptr ? to_string(*kind) : "";
  });
  module.def("arrow_rows", table_rows);
  py::classh<ArrowRecords, RecordParser>(module, "ArrowRecords").def(py::init(&make_records));
  module.def("format_of_batches", format_of_batches);
  module.def("format_of_lists", [](py::object open) -> FormatPtr {
    return std::make_shared<ListFormat>(std::move(open));
  });
}

}  // namespace feedline::bindings
