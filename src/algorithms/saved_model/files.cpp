#include "algorithms/saved_model/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <system_error>

namespace warpmeans::preprocess {
namespace {

void check_system_call(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

void check_name(const std::string& path) {
  if (path.find('\0') != std::string::npos) {
    throw std::system_error(std::make_error_code(std::errc::invalid_argument));
  }
}

}  // namespace

File open_file(const std::string& path, const char* mode) {
  check_name(path);
  File file(std::fopen(path.c_str(), mode));
  check_system_call(file != nullptr);
  return file;
}

std::size_t size_of(const File& file) {
  struct stat status{};
  check_system_call(fstat(fileno(file.get()), &status) == 0);
  return S_ISREG(status.st_mode) ? status.st_size : 0;
}

void check_reads(const File& file) { check_system_call(std::ferror(file.get()) == 0); }

void replace_file(const std::string& path, const std::string& contents) {
  check_name(path);
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    // Renaming would destroy a pipe or a device.
    throw std::system_error(S_ISDIR(old.st_mode) ? EISDIR : ENOTSUP, std::generic_category());
  }
  // Unlike mkstemp, this gives the permissions of any new file. "x" refuses a name that is taken.
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  const std::string draft = path.substr(0, path.rfind('/') + 1) + ".warpmeans-" +
                            std::to_string(gettid()) + "-" + std::to_string(now);
  const File file = open_file(draft, "wbxe");
  try {
    // Some file systems have no permissions to set, which is no reason to fail.
    if (exists) static_cast<void>(fchmod(fileno(file.get()), old.st_mode & ACCESSPERMS));
    check_system_call(std::fwrite(contents.data(), 1, contents.size(), file.get()) ==
                      contents.size());
    check_system_call(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0);
    check_system_call(std::rename(draft.c_str(), path.c_str()) == 0);
  } catch (...) {
    std::remove(draft.c_str());
    throw;
  }
}

}  // namespace warpmeans::preprocess
