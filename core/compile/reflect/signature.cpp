#include "core/compile/reflect/signature.hpp"

#include <algorithm>
#include <bit>

#include "core/compile/reflect/type_maker.hpp"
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
  if (parameter.lanes > 4 || type.size > 8 || !(type.is_integer() || type.is_wide_real())) {
    return text(scalar_name(parameter), "[", parameter.lanes, "]");
  }
  if (type.is_wide_real()) return text(scalar_name(parameter), parameter.lanes);
  return text(is_signed ? "" : "u", type.size == 8 ? "longlong" : integer_name(type.size), parameter.lanes);
}

uint32_t at_most_32_bits(uint64_t value) {
  return static_cast<uint32_t>(std::min<uint64_t>(value, UINT32_MAX));
}

// gpucore::Strided<T, -1> has other fields, and is an ordinary value.
bool has_fixed_strides(const DataType& type) {
  if (!type.name.starts_with("gpucore::Strided<") || type.fields.size() != 3) return false;
  const uint64_t rank = type.fields[1].type->length;
  return type.fields[0].type->form == DataType::Form::pointer && type.name.ends_with(text(", ", rank, ">")) &&
         type.size == sizeof(uint64_t) * (1 + 2 * rank);
}

// Fills in the fields that tell of a value, or of what a pointer points to.
void describe_element(Parameter& parameter, const DataType& whole) {
  if (whole.size == 0) return;
  const DataType* lane = &whole;
  while (lane->form == DataType::Form::array) lane = lane->element;
  if (is_cuda_vector(*lane)) lane = lane->fields[0].type;
  parameter.lanes = at_most_32_bits(whole.size / lane->size);
  parameter.type_alignment = whole.alignment;
  if (lane->form == DataType::Form::pointer) {
    parameter.type = {ElementKind::unsigned_integer, 0, sizeof(uint64_t)};
  } else if (lane->number.kind != ElementKind::untyped) {
    parameter.type = lane->number;
    parameter.is_plain_char = (lane->element != nullptr ? lane->element : lane)->name == "char";
  } else {
    parameter.type = {ElementKind::record, static_cast<uint16_t>(whole.alignment),
                      at_most_32_bits(lane->size)};
  }
}

}  // namespace

Parameter parameter_of(const DataType& type) {
  Parameter parameter{.size = at_most_32_bits(type.size), .alignment = type.alignment, .declared = &type};
  const DataType* pointee = nullptr;
  if (type.form == DataType::Form::pointer) {
    parameter.form = Parameter::Form::pointer;
    pointee = type.element;
  } else if (has_fixed_strides(type)) {
    parameter.form = Parameter::Form::strided;
    parameter.rank = at_most_32_bits(type.fields[1].type->length);
    pointee = type.fields[0].type->element;
  } else if (type.size != 0 && (type.form != DataType::Form::opaque || sizeof(uint64_t) % type.size != 0)) {
    parameter.form = Parameter::Form::value;
  } else {
    return parameter;
  }
  parameter.is_const = pointee != nullptr && pointee->is_const;
  describe_element(parameter, pointee != nullptr ? *pointee : type);
  return parameter;
}

bool declare_parameters(KernelSignature& kernel, const std::vector<const DataType*>& types) {
  std::vector<Parameter> parameters;
  for (const DataType* type : types) parameters.push_back(parameter_of(*type));
  if (!have_same_sizes(parameters, kernel.parameters) || !std::ranges::all_of(parameters, is_possible))
    return false;
  for (size_t index = 0; index < parameters.size(); ++index)
    parameters[index].offset = kernel.parameters[index].offset;
  kernel.parameters = std::move(parameters);
  return true;
}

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

std::string flat_type_name(const Parameter& parameter) {
  const std::string_view qualifier = parameter.is_const ? "const " : "";
  switch (parameter.form) {
    case Parameter::Form::value:
      return element_name(parameter);
    case Parameter::Form::pointer:
      return text(qualifier, element_name(parameter), "*");
    case Parameter::Form::strided:
      return text("Strided<", qualifier, element_name(parameter), ", ", parameter.rank, ">");
    default:
      return text(ByteCount{parameter.size});
  }
}

void append_text(std::string& out, const Parameter& parameter) {
  out += parameter.declared != nullptr ? parameter.declared->name : flat_type_name(parameter);
}

std::string named_parameters(const KernelSignature& signature) {
  std::vector<std::string> declarations;
  for (const Parameter& parameter : signature.parameters)
    declarations.push_back(text(parameter, parameter.name.empty() ? "" : " ", parameter.name));
  return join(declarations);
}

void append_text(std::string& out, const KernelSignature& signature) {
  out += text(signature.name, "(", named_parameters(signature), ")");
}

}  // namespace gpucore
