// Files. Failures throw std::system_error.
#pragma once

#include <cstdio>
#include <memory>
#include <string>

namespace warpmeans::preprocess {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

/// `mode` is that of fopen.
File open_file(const std::string& path, const char* mode);

/// 0 for a pipe or a device.
std::size_t size_of(const File& file);

/// Throws if a read of the file has failed.
void check_reads(const File& file);

/// Writes a new file beside `path`, flushes it to the disk, and renames it to `path`. It has the
/// permissions of the file that it replaces.
void replace_file(const std::string& path, const std::string& contents);

}  // namespace warpmeans::preprocess
