#pragma once

#include <cstdint>
#include <string>

namespace gpucore {

// The values are those of the public GPUCORE_KIND_* constants.
enum class ElementKind : uint16_t {
  untyped = 0,
  boolean = 1,
  signed_integer = 2,
  unsigned_integer = 3,
  floating = 4,  // IEEE 754, half included.
  bfloat = 5,
  complex = 6,
  record = 7,  // A struct, or anything else known only by size and alignment.
  float8_e3m4 = 8,
  float8_e4m3,
  float8_e4m3b11fnuz,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu,
};

struct ElementType {
  ElementKind kind = ElementKind::untyped;
  uint16_t alignment = 0;  // Of a record; 0 for other kinds, and where it is unknown.
  uint32_t size = 0;       // In bytes.
  uint32_t fields = 0;     // Of a record whose fields the caller has declared: that declaration's number.

  bool is_integer() const {
    return kind == ElementKind::signed_integer || kind == ElementKind::unsigned_integer;
  }

  bool is_wide_real() const { return kind == ElementKind::floating || kind == ElementKind::bfloat; }
  bool is_float8() const { return kind >= ElementKind::float8_e3m4 && kind <= ElementKind::float8_e8m0fnu; }

  // Neither the alignment nor the fields matter to the bytes that are copied.
  bool operator==(const ElementType& other) const { return kind == other.kind && size == other.size; }
};

// Writes "float32", "uint8", "24-byte struct" and the like.
void append_text(std::string& out, ElementType type);

// Refuses a kind that does not exist, and a size that the kind cannot have.
void check_element_type(ElementType type);

}  // namespace gpucore
