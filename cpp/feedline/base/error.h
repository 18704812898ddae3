// The one exception type of the core.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "feedline/base/text.h"

namespace feedline {

// The first eight are the classes of `feedline.errors`.
enum class Code : uint8_t {
  kOutOfRange,
  kCancelled,
  kDeadlineExceeded,
  kInvalidArgument,
  kDataLoss,
  kNotFound,
  kFailedPrecondition,
  kResourceExhausted,
  kType,         // something that is not an element
  kSystem,       // a failed system call; see `Error::system_errno`
  kForeign,      // an exception of the host language; see `Error::cause`
  kInterrupted,  // the same, from a signal handler during a wait; nothing was lost
};

// Where a fault lies. Each layer that an error passes fills in what it knows.
struct Place {
  std::optional<std::string> path = {};
  std::optional<uint64_t> record = {};
  std::optional<uint64_t> offset = {};
  std::optional<std::string> key = {};
};

// An exception of the host language, which the core carries without looking inside.
struct Cause {
  virtual ~Cause() = default;
  // Whether it asks the program to stop, and so is no fault of an element.
  virtual bool is_fatal() const = 0;
  // False if it is fatal, or tells of trouble with the machine or a server.
  virtual bool is_fault_of_data() const = 0;
  // Lets go of the variables that its traceback keeps alive, such as the element itself.
  virtual void drop_locals() const noexcept {}
};

class Error : public std::exception {
 public:
  Error(Code code, std::string reason, Place place = {})
      : code(code), reason(std::move(reason)), place(std::move(place)) {}

  // The failure of a system call on `path`; `action` is a verb such as "open".
  static Error from_errno(int number, std::string_view action, const std::string& path);

  // The exception being handled, whatever its type. Call it inside a `catch` block.
  static Error current();

  const char* what() const noexcept override { return reason.c_str(); }

  // Adopts the file, record and offset of `outer`. If the error is about another file, they become
  // its `origin`.
  void locate(const Place& outer);

  // Puts `remark` after the reason, which a foreign exception may lack.
  Error& add_remark(std::string_view remark) {
    reason.append(reason.empty() ? "" : "; ").append(remark);
    return *this;
  }

  // Puts `key` in front of the key path that the error has so far.
  void nest_under(std::string_view key);

  // Whether the element would fail again on a healthy machine. Only such errors may be skipped:
  // after any other, a sound record would be lost.
  bool is_fault_of_data() const;

  Code code;
  std::string reason;
  Place place;
  Place origin;  // of the element that named the file
  int system_errno = 0;
  bool of_machine = false;   // memory ran out or a server failed, whatever `code` suggests
  bool was_skipped = false;  // it only keeps the place of an element that `skip_errors` dropped
  std::shared_ptr<const Cause> cause;
};

// Throws an `Error` whose reason is the concatenated `parts`.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Code code, const Parts&... parts) {
  throw Error(code, concat(parts...));
}

// A file is no longer the one that was indexed. Its records may well be sound, so none is skipped.
[[noreturn]] inline void fail_as_changed(std::string_view how = "changed") {
  Error error(Code::kDataLoss, concat("the file has ", how, " since it was indexed"));
  error.of_machine = true;
  throw Error(error);
}

// The data does not fit what was asked of it.
template <class... Parts>
[[noreturn]] void reject(const Parts&... parts) {
  fail(Code::kInvalidArgument, parts...);
}

// Runs `work`, and names `key` in any error that it throws.
template <class Work>
decltype(auto) under_key(std::string_view key, Work&& work) {
  try {
    return work();
  } catch (Error& error) {
    error.nest_under(key);
    throw;
  }
}

}  // namespace feedline
