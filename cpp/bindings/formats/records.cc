// Reading and writing records outside a stream.
#include <pybind11/stl.h>

#include <deque>

#include "bindings/convert.h"
#include "bindings/formats/formats.h"
#include "bindings/remote.h"
#include "feedline/codecs/example/encoder.h"
#include "feedline/formats/plain_formats.h"
#include "feedline/formats/shard_slice.h"
#include "feedline/formats/text_lines.h"
#include "feedline/formats/tfrecord/reader.h"
#include "feedline/formats/tfrecord/writer.h"

namespace feedline::bindings {
namespace {

// One file of an eager reader. The caller lets one thread in at a time.
class Cursor {
 public:
  Cursor(FormatPtr format, std::string path) : format_(std::move(format)), path_(std::move(path)) {
    const WithoutGil released;
    shown_path_ = public_name(path_);
    records_ = format_->open(format_->open_named(path_), {.path = path_});
  }

  // The keys and the values of up to `most` records; none at the end. An error behind some records
  // waits for the next call. After one that ends the file, the file seems to have ended.
  py::tuple read(size_t most) {
    {
      const WithoutGil released;
      fill(most);
    }
    check_signals();
    if (ready_.empty() && error_) throw Error(*std::exchange(error_, std::nullopt));
    py::list keys;
    py::list values;
    for (; !ready_.empty() && keys.size() < most; ready_.pop_front()) {
      keys.append(py::bytes(format_->key(shown_path_, ready_.front().position)));
      values.append(py::bytes(ready_.front().bytes.view()));
    }
    return py::make_tuple(keys, values);
  }

 private:
  void fill(size_t most) {
    try {
      while (records_ && !error_ && ready_.size() < most) {
        Record record;
        if (!records_->next(record)) {
          records_.reset();
        } else if (record.damage) {
          error_ = *record.damage;
        } else {
          ready_.push_back(std::move(record));
        }
      }
    } catch (const Error& error) {
      if (error.code == Code::kInterrupted) throw;
      error_ = error;
      records_.reset();
    }
  }

  FormatPtr format_;
  std::string path_;
  std::string shown_path_;
  std::unique_ptr<RecordCursor> records_;
  std::deque<Record> ready_;
  std::optional<Error> error_;
};

void bind_readers(py::module_& module) {
  py::class_<Cursor>(module, "Cursor").def("read", &Cursor::read);
  py::classh<RecordFormat>(module, "RecordFormat")
      .def("open", [](FormatPtr format, py::handle path) {
        return std::make_unique<Cursor>(std::move(format), text_of(path));
      });
  module.def("tfrecord_format", [](std::string_view compression, uint64_t max_record_bytes) {
    return tfrecord_format({compression_named(compression), max_record_bytes});
  });
  module.def("format_in_store", [](FormatPtr format, py::handle storage) {
    return format_in_store(std::move(format), store_of(storage));
  });
  module.def("sliced_format", sliced_format);
  module.def("whole_file_format", whole_file_format);
  module.def(
      "text_line_format",
      [](uint64_t header_lines, bool inflate, bool skip_blank, bool gives_text) {
        return text_line_format({header_lines, inflate, skip_blank, gives_text});
      },
      py::arg("header_lines"), py::kw_only(), py::arg("inflate"), py::arg("skip_blank"),
      py::arg("gives_text") = false);
  module.def("fixed_length_format", [](uint64_t size, uint64_t header, uint64_t footer,
                                       uint64_t hop, std::string_view compression) {
    return fixed_length_format(
        {size, header, footer, hop, compression_named(compression).value_or(Compression::kNone)});
  });
}

void bind_writer(py::module_& module) {
  using Release = py::call_guard<WithoutGil>;
  py::class_<TFRecordWriter, std::shared_ptr<TFRecordWriter>>(module, "Writer")
      .def(py::init(
          [](py::handle name, std::string_view compression, bool atomic, py::handle storage) {
            const StorePtr store = store_of(storage);
            const std::string path = text_of(name);
            const Compression kind = compression_named(compression).value_or(Compression::kNone);
            const WithoutGil released;
            return make_process_bound<TFRecordWriter>(path, kind, atomic, store);
          }))
      .def("write", &TFRecordWriter::write, Release())
      .def("write_features",
           [](TFRecordWriter& writer, py::handle features) {
             const Value value = from_python(features);
             const WithoutGil released;
             writer.write(ExampleEncoder().encode(value));
           })
      .def("flush", &TFRecordWriter::flush, Release())
      .def("close", &TFRecordWriter::close, Release())
      .def("abandon", &TFRecordWriter::abandon, Release());
}

}  // namespace

void bind_records(py::module_& module) {
  bind_readers(module);
  bind_writer(module);
}

}  // namespace feedline::bindings
