// Conversion between DLPack's tensors and layouts.
#pragma once

#include "core/array/dlpack_abi.hpp"
#include "core/array/layout.hpp"

namespace gpucore::dlpack {

inline constexpr ElementKind kKindsByCode[] = {
    ElementKind::signed_integer, ElementKind::unsigned_integer,
    ElementKind::floating,       ElementKind::untyped,
    ElementKind::bfloat,         ElementKind::complex,
    ElementKind::boolean,        ElementKind::float8_e3m4,
    ElementKind::float8_e4m3,    ElementKind::float8_e4m3b11fnuz,
    ElementKind::float8_e4m3fn,  ElementKind::float8_e4m3fnuz,
    ElementKind::float8_e5m2,    ElementKind::float8_e5m2fnuz,
    ElementKind::float8_e8m0fnu,
};

// Untyped for a code that has no kind here.
inline ElementKind kind_of(TypeCode code) noexcept {
  const auto index = static_cast<size_t>(code);
  return index < std::size(kKindsByCode) ? kKindsByCode[index] : ElementKind::untyped;
}

inline uint64_t address_of(const Tensor& tensor) noexcept {
  return reinterpret_cast<uint64_t>(tensor.data) + tensor.byte_offset;
}

// The layout of a foreign tensor, checked. A vector type becomes a struct of its size. A `type` with a
// size stands in for the tensor's own.
Layout layout_of(const Tensor& tensor, ElementType type = {});

// Describes a layout in the tensor's rank, type, shape and strides; the last two point at room for `rank`
// entries. Refuses what DLPack cannot say, and negative strides, which its consumers do not all survive.
void describe(const Layout& layout, Tensor& tensor);

}  // namespace gpucore::dlpack
