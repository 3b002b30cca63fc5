#include "core/compile/reflect/signature.hpp"

#include <algorithm>
#include <bit>

#include "core/support/error.hpp"

namespace gpucore {
namespace {

std::string_view integer_name(uint32_t size) {
  switch (size) {
    case 1:
      return "char";
    case 2:
      return "short";
    case 4:
      return "int";
    case 8:
      return "long long";
    default:
      return "__int128";
  }
}

std::string scalar_name(const Parameter& parameter) {
  const uint32_t size = parameter.type.size;
  switch (parameter.type.kind) {
    case ElementKind::untyped:
      return "void";
    case ElementKind::signed_integer:
    case ElementKind::unsigned_integer:
      if (parameter.is_plain_char) return "char";
      if (parameter.type.kind == ElementKind::unsigned_integer) return text("unsigned ", integer_name(size));
      return text(size == 1 ? "signed " : "", integer_name(size));
    case ElementKind::floating:
      return size == 2 ? "half" : size == 4 ? "float" : size == 8 ? "double" : "__float128";
    case ElementKind::bfloat:
      return "nv_bfloat16";
    case ElementKind::float8_e4m3fn:
      return "__nv_fp8_e4m3";
    case ElementKind::float8_e5m2:
      return "__nv_fp8_e5m2";
    case ElementKind::float8_e8m0fnu:
      return "__nv_fp8_e8m0";
    case ElementKind::complex:
      return text("complex<", size == 4 ? "half" : size == 8 ? "float" : "double", ">");
    default:
      return text(parameter.type);
  }
}

std::string element_name(const Parameter& parameter) {
  if (parameter.lanes == 1) return scalar_name(parameter);
  const ElementType type = parameter.type;
  const bool is_signed = type.kind == ElementKind::signed_integer;
  const bool is_real = type.kind == ElementKind::floating || type.kind == ElementKind::bfloat;
  if (parameter.lanes > 4 || type.size > 8 || !(type.is_integer() || is_real)) {
    return text(scalar_name(parameter), "[", parameter.lanes, "]");
  }
  if (is_real) return text(scalar_name(parameter), parameter.lanes);
  return text(is_signed ? "" : "u", type.size == 8 ? "longlong" : integer_name(type.size), parameter.lanes);
}

}  // namespace

bool is_possible(const Parameter& parameter) {
  const ElementType type = parameter.type;
  const bool is_untyped = type.kind == ElementKind::untyped;
  if (!std::has_single_bit(parameter.alignment) || !std::has_single_bit(parameter.type_alignment) ||
      parameter.lanes == 0 || (!is_untyped && !attempt([&] { check_element_type(type); }))) {
    return false;
  }
  switch (parameter.form) {
    case Parameter::Form::unknown:
      return true;
    case Parameter::Form::value:
      return !is_untyped && parameter.size == uint64_t{type.size} * parameter.lanes;
    case Parameter::Form::pointer:
      return parameter.size == sizeof(uint64_t);
    case Parameter::Form::strided:
      return parameter.size == sizeof(uint64_t) * (1 + 2 * uint64_t{parameter.rank});
  }
  return false;
}

bool have_same_sizes(const std::vector<Parameter>& some, const std::vector<Parameter>& others) {
  return std::ranges::equal(some, others, {}, &Parameter::size, &Parameter::size);
}

void append_text(std::string& out, const Parameter& parameter) {
  const std::string_view qualifier = parameter.is_const ? "const " : "";
  switch (parameter.form) {
    case Parameter::Form::unknown:
      out += text(ByteCount{parameter.size});
      return;
    case Parameter::Form::value:
      out += element_name(parameter);
      return;
    case Parameter::Form::pointer:
      out += text(qualifier, element_name(parameter), "*");
      return;
    case Parameter::Form::strided:
      out += text("Strided<", qualifier, element_name(parameter), ", ", parameter.rank, ">");
      return;
  }
}

void append_text(std::string& out, const KernelSignature& signature) {
  out += text(signature.name, "(", join(signature.parameters), ")");
}

}  // namespace gpucore
