// A folder for the files of one test.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <twill/formats/file.hpp>

inline std::string read_whole(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// Removed with all it holds when the test ends.
class Scratch {
 public:
  Scratch() { std::filesystem::create_directory(folder_); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(folder_); }

  std::string path(std::string_view name) const { return folder_ / name; }
  auto file_count() const { return std::distance(std::filesystem::directory_iterator(folder_), {}); }

  std::string write(std::string_view name, std::string_view bytes) const {
    std::filesystem::remove(path(name));  // Some file systems flush a file that is truncated and written again.
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }

  std::string read(std::string_view name) const { return read_whole(path(name)); }

  /// The bytes of each file, by its name.
  std::map<std::string, std::string> contents() const {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      files[entry.path().filename()] = read_whole(entry.path());
    }
    return files;
  }

 private:
  std::filesystem::path folder_ = std::filesystem::temp_directory_path() / ("twill-test-" + twill::unique_suffix());
};
