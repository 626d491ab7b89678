#pragma once

#include <algorithm>
#include <cstdint>

#include "twill/formats/atomic_file.hpp"
#include "twill/formats/binary.hpp"

namespace twill {

TWILL_DECL void BinaryReader::require(std::size_t count, std::size_t size) const {
  if (count > left() / size) refuse("the file ends early, after ", source_.size(), " bytes");
}

TWILL_DECL void BinaryReader::look_ahead(std::size_t count) {
  require(count);
  buffer_ = source_.text(position_, std::max(count, window));
  ahead_ = buffer_;
}

TWILL_DECL void BinaryReader::read_into(void* into, std::size_t count) {
  if (count < window) {
    bytes(count).copy(static_cast<char*>(into), count);
    return;
  }
  require(count);
  source_.read(position_, into, count);
  position_ += count;
  ahead_ = {};
}

TWILL_DECL Index BinaryReader::checked_count(const Shape& shape) const {
  // A tensor without elements may still have lengths whose product overflows its strides.
  Index product = 1;
  for (const Index length : shape) {
    if (length < 0) refuse("the shape ", shape, " has a negative length");
    if (__builtin_mul_overflow(product, std::max<Index>(length, 1), &product))
      refuse("the shape ", shape, " is too large");
  }
  return shape.count();
}

TWILL_DECL Tensor BinaryReader::tensor(const Shape& shape, DType dtype) {
  if (shape.empty() && dtype == DType::f64) return number<double>();
  const auto count = static_cast<std::size_t>(checked_count(shape));
  require(count, width(dtype));
  Tensor result = Tensor::uninitialized(shape, dtype);
  auto* const elements = static_cast<std::uint8_t*>(result.mutable_bytes());
  read_into(elements, count * width(dtype));
  if (dtype == DType::boolean)
    std::replace_if(
        elements, elements + count, [](auto byte) { return byte > 1; }, 1);
  return result;
}

TWILL_DECL void BinaryWriter::tensor(const Tensor& elements) {
  constexpr Index most_copied = 4096;
  if (elements.is_number()) return number(elements.number());
  if (elements.size() <= most_copied) return bytes(element_bytes(elements));
  large_.emplace_back(buffer_.size, elements);
}

TWILL_DECL std::vector<std::string_view> BinaryWriter::pieces(std::string_view header) const {
  std::vector<std::string_view> all{header};
  std::size_t done = 0;
  for (const auto& [place, tensor] : large_) {
    all.insert(all.end(), {buffer_.view().substr(done, place - done), element_bytes(tensor)});
    done = place;
  }
  all.push_back(buffer_.view().substr(done));
  return all;
}

TWILL_DECL void BinaryWriter::save(const std::string& path, std::string_view header) const {
  AtomicFile file(path);
  for (const std::string_view piece : pieces(header)) file.write(piece);
  file.commit();
}

TWILL_DECL std::string BinaryWriter::contents(std::string_view header) const {
  std::string whole;
  for (const std::string_view piece : pieces(header)) whole += piece;
  return whole;
}

}  // namespace twill
