#include "core/tune/value.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/support/digits.hpp"
#include "core/support/error.hpp"

namespace gpucore::tune {
namespace {

[[noreturn]] void refuse_overflow() { refuse("the result is too large"); }

int64_t checked_product(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) refuse_overflow();
  return product;
}

int64_t integer_power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = checked_product(result, base);
    if (exponent > 1) base = checked_product(base, base);
  }
  return result;
}

int64_t floor_quotient(int64_t a, int64_t b) {
  if (b == -1) return checked_product(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

int64_t floor_remainder(int64_t a, int64_t b) {
  const int64_t rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class Number>
int64_t compare_numbers(Operator operation, Number a, Number b) {
  switch (operation) {
    case Operator::equal:
      return a == b;
    case Operator::unequal:
      return a != b;
    case Operator::less:
      return a < b;
    case Operator::at_most:
      return a <= b;
    case Operator::greater:
      return a > b;
    default:
      return a >= b;
  }
}

Value calculate_reals(Operator operation, double a, double b) {
  const auto finite = [](double result) {
    if (!std::isfinite(result)) refuse("the result is not a finite number");
    return result;
  };
  switch (operation) {
    case Operator::add:
      return finite(a + b);
    case Operator::subtract:
      return finite(a - b);
    case Operator::multiply:
      return finite(a * b);
    case Operator::divide:
      return finite(a / b);
    case Operator::floor_divide:
      return finite(std::floor(a / b));
    case Operator::ceil_divide:
      return finite(std::ceil(a / b));
    case Operator::remainder:
      return finite(a - b * std::floor(a / b));
    case Operator::least:
      return std::min(a, b);
    case Operator::most:
      return std::max(a, b);
    case Operator::power:
      return finite(std::pow(a, b));
    case Operator::shift_left:
    case Operator::shift_right:
      refuse("only integers can be shifted");
    default:
      return compare_numbers(operation, a, b);
  }
}

Value calculate_integers(Operator operation, int64_t a, int64_t b) {
  int64_t result = 0;
  switch (operation) {
    case Operator::add:
      if (__builtin_add_overflow(a, b, &result)) refuse_overflow();
      return result;
    case Operator::subtract:
      if (__builtin_sub_overflow(a, b, &result)) refuse_overflow();
      return result;
    case Operator::multiply:
      return checked_product(a, b);
    case Operator::floor_divide:
      return floor_quotient(a, b);
    case Operator::ceil_divide:
      return floor_quotient(a, b) + (floor_remainder(a, b) != 0 ? 1 : 0);
    case Operator::remainder:
      return floor_remainder(a, b);
    case Operator::least:
      return std::min(a, b);
    case Operator::most:
      return std::max(a, b);
    case Operator::power:
      if (b >= 0) return integer_power(a, b);
      [[fallthrough]];
    case Operator::divide:
      return calculate_reals(operation, static_cast<double>(a), static_cast<double>(b));
    case Operator::shift_left:
    case Operator::shift_right:
      if (b < 0 || b > 62) refuse("cannot shift by ", b);
      return operation == Operator::shift_left ? checked_product(a, int64_t{1} << b) : a >> b;
    default:
      return compare_numbers(operation, a, b);
  }
}

}  // namespace

Value value_of(std::string_view source) {
  if (source == "true" || source == "True") return int64_t{1};
  if (source == "false" || source == "False") return int64_t{0};
  const bool is_hex = source.starts_with("0x") || source.starts_with("0X");
  if (const auto integer = whole_text_as<int64_t>(source.substr(is_hex ? 2 : 0), "uUlL", is_hex ? 16 : 10)) {
    return *integer;
  }
  if (const auto real = whole_text_as<double>(source, "fF"); real && std::isfinite(*real)) return *real;
  return std::string(source);
}

std::string describe(const Value& value) {
  if (const auto* words = std::get_if<std::string>(&value)) return text('"', *words, '"');
  if (const auto* integer = std::get_if<int64_t>(&value)) return text(*integer);
  return text(std::get<double>(value));
}

double as_real(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return static_cast<double>(*integer);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  refuse(describe(value), " is not a number");
}

bool is_true(const Value& value) { return as_real(value) != 0; }

Value calculate(Operator operation, const Value& left, const Value& right) {
  const bool has_text =
      std::holds_alternative<std::string>(left) || std::holds_alternative<std::string>(right);
  if (has_text && (operation == Operator::equal || operation == Operator::unequal)) {
    return int64_t{(left == right) == (operation == Operator::equal)};
  }
  if (operation >= Operator::divide && operation <= Operator::remainder && !is_true(right)) {
    refuse("division by zero");
  }
  const auto* a = std::get_if<int64_t>(&left);
  const auto* b = std::get_if<int64_t>(&right);
  if (a != nullptr && b != nullptr) return calculate_integers(operation, *a, *b);
  return calculate_reals(operation, as_real(left), as_real(right));
}

Value round_down(const Value& value) {
  if (std::holds_alternative<int64_t>(value)) return value;
  const double whole = std::floor(as_real(value));
  if (std::abs(whole) >= 0x1p63) refuse_overflow();
  return static_cast<int64_t>(whole);
}

}  // namespace gpucore::tune
