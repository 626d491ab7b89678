// A folder for the files of one test.
#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <twill/formats/file.hpp>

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

  std::string read(std::string_view name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(path(name), std::ios::binary).rdbuf();
    return bytes.str();
  }

 private:
  std::filesystem::path folder_ = std::filesystem::temp_directory_path() / ("twill-test-" + twill::unique_suffix());
};
