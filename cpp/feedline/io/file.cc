#include "feedline/io/file.h"

#include <unordered_map>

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

std::string public_name(const std::string& name) {
  constexpr size_t kMostRemembered = 4096;
  const size_t scheme = name.find("://");
  if (scheme == std::string::npos || name.find_first_of("@?", scheme) == std::string::npos ||
      remote_files == nullptr) {
    return name;
  }
  // Asking takes the GIL, which is too slow for each record.
  thread_local std::unordered_map<std::string, std::string> known;
  if (const auto found = known.find(name); found != known.end()) return found->second;
  if (known.size() == kMostRemembered) known.clear();
  std::string shown = remote_files->without_credentials(name);
  return known[name] = std::move(shown);
}

std::unique_ptr<File> open_file(const std::string& name, const StorePtr& store) {
  RemoteFileSystem* remote = remote_file_system(name, store);
  if (remote != nullptr) return remote->open(name);
  return open_local_file(name, store ? store->folder_of(name) : "");
}

std::unique_ptr<Sink> create_file(const std::string& name, bool atomic, const StorePtr& store) {
  RemoteFileSystem* remote = remote_file_system(name, store);
  if (remote != nullptr) return remote->create(name);
  return create_local_file(name, store ? store->folder_of(name) : "", atomic);
}

}  // namespace feedline
