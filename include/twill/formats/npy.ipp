// NumPy's .npy: a magic, a version, a header that is a Python dictionary, and the elements.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "twill/formats/exchange.hpp"
#include "twill/formats/foreign_types.hpp"
#include "twill/formats/header_text.hpp"
#include "twill/tensor/rearrange.hpp"
#include "twill/value/convert.hpp"
#include "twill/value/tensor_conversion.hpp"

namespace twill {

namespace detail::exchange {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  std::string type;  ///< a byte order and a name, as in `<f8`
  bool is_column_major = false;
  std::optional<Shape> shape;
};

inline std::string npy_header(const Tensor& tensor) {
  const ForeignType& type = foreign_type(tensor.dtype());
  std::string text =
      join_text("{'descr': '", type.size == 1 ? '|' : '<', type.npy_name, "', 'fortran_order': False, 'shape': (",
                listed(tensor.shape()), tensor.rank() == 1 ? ",), }" : "), }");

  // Blanks and a line end bring the elements to a multiple of 64 bytes.
  constexpr std::size_t prefix_bytes = npy_magic.size() + 4;
  text.append(63 - (prefix_bytes + text.size()) % 64, ' ') += '\n';
  if (text.size() > UINT16_MAX) fail("save_npy: NumPy cannot hold a tensor of rank ", tensor.rank());
  return join_text(npy_magic, '\1', '\0', little_endian(static_cast<std::uint16_t>(text.size())), text);
}

inline std::size_t read_npy_header_size(BinaryReader& in) {
  if (in.left() < npy_magic.size() || in.bytes(npy_magic.size()) != npy_magic)
    in.refuse("not a .npy file: its magic is wrong");
  const int version = static_cast<unsigned char>(in.bytes(2).front());
  if (version < 1 || version > 3) in.refuse("unknown version ", version);
  return version == 1 ? in.number<std::uint16_t>() : in.number<std::uint32_t>();
}

inline NpyHeader read_npy_header(BinaryReader& in) {
  HeaderText text(in, read_npy_header_size(in));
  NpyHeader header;
  text.entries([&](std::string_view name) {
    if (name == "descr") {
      if (text.take("[")) in.refuse("twill has no dtype for an array of records");
      header.type = text.string();
    } else if (name == "shape") {
      header.shape = text.integers();
    } else if (name == "fortran_order" && text.take("True")) {
      header.is_column_major = true;
    } else if (name != "fortran_order" || !text.take("False")) {
      text.refuse();
    }
  });
  if (header.type.empty() || !header.shape) in.refuse("its header lacks a dtype or a shape");
  return header;
}

}  // namespace detail::exchange

TWILL_DECL void save_npy(const Value& tensor, const std::string& path) {
  if (!is_tensor(tensor) && !tensor.is<Arr>() && !scalar_of(tensor))
    fail("save_npy: expected a tensor, found ", kind_name(tensor));
  Tensor elements = stop_grad(tensor_of(tensor));
  if (elements.dtype() == DType::bf16) elements = elements.to(DType::f32);
  BinaryWriter out;
  out.tensor(elements);
  out.save(path, detail::exchange::npy_header(elements));
}

TWILL_DECL Value load_npy(const std::string& path) {
  using namespace detail::exchange;
  BinaryReader in("load_npy", ByteSource(path));
  NpyHeader header = read_npy_header(in);
  const ForeignType& type = foreign_type(in, &ForeignType::npy_name, header.type.substr(1));
  if (header.is_column_major) std::ranges::reverse(*header.shape);
  const Tensor stored = read_foreign(in, *header.shape, type, header.type.front() == '>');
  return value_of(header.is_column_major ? transpose(stored) : stored);
}

}  // namespace twill
