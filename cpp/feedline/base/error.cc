#include "feedline/base/error.h"

#include <cerrno>
#include <new>
#include <system_error>

namespace feedline {

Error Error::from_errno(int number, std::string_view action, const std::string& path) {
  Error error(number == ENOENT ? Code::kNotFound : Code::kSystem,
              concat("cannot ", action, " the file: ", std::generic_category().message(number)),
              {.path = path});
  error.system_errno = number;
  return error;
}

Error Error::current() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    Error error(Code::kResourceExhausted,
                "out of memory; lower memory_limit, prefetch or the batch size");
    error.of_machine = true;
    return error;
  } catch (const std::exception& error) {
    return {Code::kFailedPrecondition, error.what()};
  }
}

bool Error::is_fault_of_data() const {
  if (of_machine) return false;
  if (cause) return cause->is_fault_of_data();
  // These say that a name in the data is not that of a file.
  for (const int number : {ENOENT, ENOTDIR, EISDIR, ENAMETOOLONG, ELOOP}) {
    if (system_errno == number) return true;
  }
  return system_errno == 0 &&
         (code == Code::kInvalidArgument || code == Code::kDataLoss || code == Code::kNotFound ||
          code == Code::kResourceExhausted || code == Code::kType);
}

void Error::locate(const Place& outer) {
  if (place.path && place.path != outer.path) {
    if (!origin.path && !origin.record) origin = outer;
  } else if (!place.path || !place.record) {
    place.path = outer.path;
    if (outer.record) place.record = outer.record;
    if (outer.offset) place.offset = outer.offset;
  }
}

void Error::nest_under(std::string_view key) {
  if (key.empty()) return;
  place.key = place.key ? concat(key, "/", *place.key) : std::string(key);
}

}  // namespace feedline
