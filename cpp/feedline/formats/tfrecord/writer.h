// Writing TFRecord files.
#pragma once

#include <mutex>

#include "feedline/base/fork.h"
#include "feedline/io/compression.h"

namespace feedline {

// Safe on several threads. Destroying it before `close` abandons it. After a failed write it is
// abandoned too, so that a file with a hole is never published.
class TFRecordWriter {
 public:
  TFRecordWriter(std::string path, Compression compression, bool atomic,
                 const StorePtr& store = nullptr);

  const HomeProcess& home() const { return home_; }

  void write(std::string_view payload);
  void flush();
  // These two may be repeated. Abandoning leaves an atomic target as it was, and any other with
  // the records so far.
  void close();
  void abandon();

 private:
  template <class Work>
  void with_sink(const Work& work);
  void drain();

  const std::string path_;
  const bool atomic_;
  HomeProcess home_;
  std::mutex mutex_;            // guards all below
  std::unique_ptr<Sink> sink_;  // null once closed
  std::string pending_;
  bool failed_ = false;
};

}  // namespace feedline
