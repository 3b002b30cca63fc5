#include "core/array/element_type.hpp"

#include "core/support/error.hpp"

namespace gpucore {

void append_text(std::string& out, ElementType type) {
  const uint64_t bits = uint64_t{type.size} * 8;
  switch (type.kind) {
    case ElementKind::untyped:
      out += "untyped bytes";
      return;
    case ElementKind::boolean:
      out += "bool";
      return;
    case ElementKind::signed_integer:
      out += text("int", bits);
      return;
    case ElementKind::unsigned_integer:
      out += text("uint", bits);
      return;
    case ElementKind::floating:
      out += text("float", bits);
      return;
    case ElementKind::bfloat:
      out += text("bfloat", bits);
      return;
    case ElementKind::complex:
      out += text("complex", bits);
      return;
    case ElementKind::record:
      out += text(type.size, "-byte struct");
      return;
    default:
      constexpr const char* kFloat8Names[] = {"e3m4",     "e4m3", "e4m3b11fnuz", "e4m3fn",
                                              "e4m3fnuz", "e5m2", "e5m2fnuz",    "e8m0fnu"};
      const auto kind = static_cast<unsigned>(type.kind);
      out += type.is_float8()
                 ? text("float8_", kFloat8Names[kind - static_cast<unsigned>(ElementKind::float8_e3m4)])
                 : text("kind ", kind);
  }
}

void check_element_type(ElementType type) {
  if (type.kind > ElementKind::float8_e8m0fnu)
    refuse("there is no element ", type, "; use a GPUCORE_KIND_* constant");
  if (type.size == 0) refuse("an element cannot be 0 bytes wide");
  if (type.kind == ElementKind::untyped || type.kind == ElementKind::record) return;
  const uint32_t widest = type.kind == ElementKind::boolean || type.is_float8() ? 1
                          : type.kind == ElementKind::bfloat                    ? 2
                          : type.kind == ElementKind::complex                   ? 32
                                                                                : 16;
  if ((type.size & (type.size - 1)) != 0 || type.size > widest) {
    refuse("there is no ", type, " of ", ByteCount{type.size}, "; describe the element as a struct");
  }
}

}  // namespace gpucore
