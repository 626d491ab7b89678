// Builtins that keep values in files.
#pragma once

#include <array>
#include <string>

#include "twill/builtins/bind.hpp"
#include "twill/builtins/host_access.hpp"
#include "twill/formats/exchange.hpp"
#include "twill/formats/save_file.hpp"
#include "twill/formats/table.hpp"
#include "twill/value/tensor_conversion.hpp"

namespace twill {

namespace detail::data_files {

using Writer = void (*)(const Value&, const std::string&);
using Reader = Value (*)(const std::string&);

template <Writer write>
void save(Machine& machine, const Value& value, std::string_view path) {
  write(value, file_path(machine, path));
}

template <Reader read>
Value load(Machine& machine, std::string_view path) {
  return read(file_path(machine, path));
}

inline Value try_save(Machine& machine, const Value& value, std::string_view path) {
  return file_res(machine, path, [&](const std::string& file) { save_value(value, file); });
}

inline Value try_load(Machine& machine, std::string_view path) { return file_res(machine, path, load_value); }

inline Value matrix_from(Machine& machine, std::string_view path, std::optional<std::string_view> encoding) {
  return value_of(read_csv(file_path(machine, path), system_text(encoding.value_or("utf-8"))));
}

inline Ref<Record> frame_from(Machine& machine, std::string_view path, std::optional<std::string_view> encoding) {
  return read_frame(file_path(machine, path), system_text(encoding.value_or("utf-8")),
                    [&](std::string_view message) { warn(machine, message); });
}

inline void save_frame(Machine& machine, const Record& frame, std::string_view path) {
  write_frame(frame, file_path(machine, path));
}

}  // namespace detail::data_files

TWILL_DECL Family data_files_builtins() {
  using namespace detail;
  static constexpr std::array rows{
      builtin<data_files::save<save_value>>("fn save(value: Any, path: Str) -> Unit"),
      builtin<data_files::load<load_value>>("fn load(path: Str) -> Any"),
      builtin<data_files::try_save>("fn save_value(value: Any, path: Str) -> Any"),
      builtin<data_files::try_load>("fn load_value(path: Str) -> Any"),
      builtin<data_files::matrix_from>("fn read_csv(path: Str, encoding: Str = _) -> Tensor"),
      builtin<data_files::frame_from>("fn read_frame(path: Str, encoding: Str = _) -> Any"),
      builtin<data_files::save_frame>("fn write_frame(frame: Any, path: Str) -> Unit"),
      builtin<data_files::save<save_npy>>("fn save_npy(tensor: Any, path: Str) -> Unit"),
      builtin<data_files::load<load_npy>>("fn load_npy(path: Str) -> Tensor"),
      builtin<data_files::save<save_safetensors>>("fn save_safetensors(tree: Any, path: Str) -> Unit"),
      builtin<data_files::load<load_safetensors>>("fn load_safetensors(path: Str) -> Any"),
  };
  return rows;
}

}  // namespace twill
