// Looking into files of which nothing is known.
#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/formats/formats.h"
#include "feedline/codecs/example/survey.h"
#include "feedline/codecs/record_parser.h"
#include "feedline/formats/identify.h"
#include "feedline/formats/scan.h"
#include "feedline/formats/tfrecord/writer.h"

namespace feedline::bindings {
namespace {

// The sound records, and the record, offset, end and reason of each damage.
template <class Work>
py::tuple run_scan(py::handle name, const Work& work) {
  const std::string path = text_of(name);
  std::optional<WithoutGil> released(std::in_place);
  const Scan scan = work(path);
  released.reset();
  py::list damage;
  for (const auto& [position, end, reason] : scan.damage) {
    damage.append(py::make_tuple(position.record, position.offset, end, to_str(reason)));
  }
  return py::make_tuple(scan.records, damage);
}

void bind_scans(py::module_& module) {
  py::class_<ScanProgress>(module, "ScanProgress")
      .def(py::init())
      .def("bytes_read", [](const ScanProgress& progress) { return progress.bytes.load(); })
      .def("add_bytes",
           [](ScanProgress& progress, uint64_t count) {
             if (progress.cancelled) fail(Code::kCancelled, "the scan was cancelled");
             progress.bytes += count;
           })
      .def("cancel", [](ScanProgress& progress) { progress.cancelled = true; });
  module.def("count_tfrecords", [](py::handle name, ScanProgress& progress) {
    return run_scan(name, [&](auto& path) { return count_tfrecords(path, progress); });
  });
  module.def("check_records",
             [](py::handle name, ScanProgress& progress, const RecordFormat& format,
                std::optional<const RecordParser*> parser, std::optional<TFRecordWriter*> rescued) {
               const auto take = [&](const Bytes& record) {
                 if (parser) (*parser)->parse(record);
                 if (rescued) (*rescued)->write(record.view());
               };
               return run_scan(
                   name, [&](auto& path) { return check_records(format, path, progress, take); });
             });
  module.def("identify", [](py::handle name) {
    const std::string path = text_of(name);
    const WithoutGil released;
    const Identity identity = identify(path);
    return std::tuple(identity.kind.id, to_string(identity.compression), to_string(identity.kind));
  });
}

py::tuple contents_to_python(py::handle record) {
  const Bytes bytes = from_python(record).as_bytes();
  const Contents contents = contents_of(bytes);
  py::dict features;
  for (const auto& [key, values] : contents.features) features[to_str(key)] = to_python(values);
  py::dict lists;
  for (const auto& [key, steps] : contents.lists) {
    lists[to_str(key)] = to_python(Tuple{{steps.begin(), steps.end()}});
  }
  return py::make_tuple(static_cast<int>(contents.payload), contents.has_unknown_fields, features,
                        lists);
}

py::tuple span_to_python(const Span& span) {
  return py::make_tuple(span.count, span.least, span.most);
}

py::dict tallies_to_python(const std::map<std::string, FeatureTally, std::less<>>& tallies) {
  py::dict result;
  for (const auto& [key, tally] : tallies) {
    py::list kinds;
    for (const DType kind : tally.kinds) kinds.append(to_string(kind));
    result[to_str(key)] =
        py::make_tuple(kinds, span_to_python(tally.lengths), span_to_python(tally.steps),
                       tally.empty, tally.no_kind, to_python(tally.sample));
  }
  return result;
}

void bind_survey(py::module_& module) {
  module.def("contents_of", contents_to_python);
  py::class_<Survey>(module, "Survey")
      .def(py::init())
      .def("add",
           [](Survey& survey, py::handle batch) {
             const Array records = from_python(batch).as_array();
             if (records.dtype() != DType::kString) reject("expected serialised records");
             const WithoutGil released;
             size_t size = 0;
             for (const Bytes& record : records.items<Bytes>()) {
               survey.add(record);
               size += record.size();
             }
             return size;
           })
      .def("result", [](const Survey& survey) {
        return py::make_tuple(survey.payloads, span_to_python(survey.record_bytes),
                              tallies_to_python(survey.features), tallies_to_python(survey.lists));
      });
}

}  // namespace

void bind_inspection(py::module_& module) {
  bind_scans(module);
  bind_survey(module);
}

}  // namespace feedline::bindings
