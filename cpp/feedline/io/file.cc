#include "feedline/io/file.h"

#include "feedline/base/error.h"
#include "feedline/io/local_file.h"

namespace feedline {
namespace {

RemoteFileSystem* remote_files = nullptr;

}  // namespace

size_t File::read_fully(uint64_t offset, char* to, size_t size) {
  size_t done = 0;
  while (done < size) {
    const size_t count = read(offset + done, to + done, size - done);
    if (count == 0) break;
    done += count;
  }
  return done;
}

void set_remote_file_system(RemoteFileSystem* remote) { remote_files = remote; }

RemoteFileSystem* remote_file_system(const std::string& name, const StorePtr& store) {
  if (name.find('\0') != std::string::npos) {
    reject("a file name cannot hold a zero byte: ", quote(name));
  }
  if (name.find("://") == std::string::npos) return nullptr;
  return store ? store.get() : remote_files;
}

std::unique_ptr<File> open_file(const std::string& name, const StorePtr& store) {
  RemoteFileSystem* remote = remote_file_system(name, store);
  if (remote != nullptr) return remote->open(name);
  return open_local_file(name, store ? store->folder_of(name) : "");
}

std::unique_ptr<Sink> create_file(const std::string& name, bool atomic, const StorePtr& store) {
  RemoteFileSystem* remote = remote_file_system(name, store);
  return remote != nullptr ? remote->create(name) : create_local_file(name, atomic);
}

}  // namespace feedline
