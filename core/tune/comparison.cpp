#include "core/tune/comparison.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/array/short_float.hpp"
#include "core/support/error.hpp"
#include "core/tune/narrowing.hpp"

namespace gpucore::tune {
namespace {

template <class Scalar>
Scalar load_scalar(const std::byte* at) {
  Scalar scalar;
  std::memcpy(&scalar, at, sizeof scalar);
  return scalar;
}

template <class Scalar>
double widen(const std::byte* at) {
  return load_scalar<Scalar>(at);
}

double widen_bfloat(const std::byte* at) {
  return std::bit_cast<float>(uint32_t{load_scalar<uint16_t>(at)} << 16);
}

double widen_half(const std::byte* at) { return kFloat16.widen(load_scalar<uint16_t>(at)); }

template <ElementKind kKind>
double widen_byte(const std::byte* at) {
  return widen_float8(kKind, load_scalar<uint8_t>(at));
}

bool is_close(double found, double expected, double relative, double absolute) {
  if (!std::isfinite(expected)) return found == expected || (std::isnan(expected) && std::isnan(found));
  return std::abs(found - expected) <= absolute + relative * std::abs(expected);
}

struct RealFormat {
  size_t size;
  double usual_tolerance;
  double (*widen)(const std::byte*);
  bool (*are_close)(const std::byte* found, const std::byte* expected, size_t bytes, double relative,
                    double absolute);
};

// The loop is compiled for each format, as it runs over every output of every candidate.
template <size_t kSize, double (*kWiden)(const std::byte*)>
RealFormat format_with(double usual_tolerance) {
  return {
      kSize, usual_tolerance, kWiden,
      [](const std::byte* found, const std::byte* expected, size_t bytes, double relative, double absolute) {
        for (size_t at = 0; at < bytes; at += kSize) {
          if (!is_close(kWiden(found + at), kWiden(expected + at), relative, absolute)) return false;
        }
        return true;
      }};
}

// How the parts of such an element are read, if they are reals.
std::optional<RealFormat> real_format(ElementType type) {
  if (type.kind == ElementKind::bfloat) return format_with<2, widen_bfloat>(3e-2);
  // These allow a neighbouring value.
  if (type.kind == ElementKind::float8_e4m3fn)
    return format_with<1, widen_byte<ElementKind::float8_e4m3fn>>(0.125);
  if (type.kind == ElementKind::float8_e5m2)
    return format_with<1, widen_byte<ElementKind::float8_e5m2>>(0.25);
  if (type.kind != ElementKind::floating && type.kind != ElementKind::complex) return std::nullopt;
  switch (type.kind == ElementKind::complex ? type.size / 2 : type.size) {
    case 2:
      return format_with<2, widen_half>(5e-3);
    case 4:
      return format_with<4, widen<float>>(1e-4);
    case 8:
      return format_with<8, widen<double>>(1e-9);
    default:
      return std::nullopt;
  }
}

// The median magnitude of the finite numbers other than zero, less up to 6%. Counting their leading bits
// needs no copy of the output.
double typical_magnitude(RealFormat format, const std::vector<std::byte>& bytes) {
  constexpr int kDroppedBits = 48;
  std::vector<uint64_t> counts(size_t{1} << (63 - kDroppedBits));
  uint64_t zeros = 0;
  uint64_t others = 0;
  for (size_t at = 0; at < bytes.size(); at += format.size) {
    const double magnitude = std::abs(format.widen(&bytes[at]));
    if (magnitude == 0) {
      ++zeros;
    } else if (std::isfinite(magnitude)) {
      ++others;
      ++counts[std::bit_cast<uint64_t>(magnitude) >> kDroppedBits];
    }
  }
  // A few numbers among many zeros may themselves be the outliers.
  if (zeros > 9 * others) return 0;
  uint64_t leading = 0;
  for (uint64_t seen = counts[0]; 2 * seen < others;) seen += counts[++leading];
  return std::bit_cast<double>(leading << kDroppedBits);
}

std::string describe_element(ElementType type, const std::byte* at) {
  if (const auto format = real_format(type)) {
    const auto part = [&](size_t offset) { return format->widen(at + offset); };
    return type.kind == ElementKind::complex ? text('(', part(0), ", ", part(format->size), ')')
                                             : text(part(0));
  }
  uint64_t bits = 0;
  std::memcpy(&bits, at, type.size);
  if (type.kind != ElementKind::signed_integer) return text(bits);
  const uint32_t unused = 64 - 8 * type.size;
  return text(static_cast<int64_t>(bits << unused) >> unused);
}

// By their last bytes first, so that reals which are close end up in the same places.
std::vector<std::byte> sorted_elements(const std::byte* first, size_t bytes, size_t size) {
  std::vector<const std::byte*> elements;
  for (size_t at = 0; at < bytes; at += size) elements.push_back(first + at);
  std::ranges::sort(elements, [&](const std::byte* a, const std::byte* b) {
    size_t at = size - 1;
    while (at > 0 && a[at] == b[at]) --at;
    return a[at] < b[at];
  });
  std::vector<std::byte> sorted;
  for (const std::byte* element : elements) sorted.insert(sorted.end(), element, element + size);
  return sorted;
}

}  // namespace

ExpectedOutput::ExpectedOutput(ElementType type, std::vector<std::byte> bytes, Tolerance tolerance)
    : type_(type), bytes_(std::move(bytes)) {
  if (type_.size == 0) type_ = {ElementKind::unsigned_integer, 0, 1};
  while (bytes_.size() % type_.size != 0) bytes_.pop_back();  // A buffer may end in part of an element.
  if (const auto format = real_format(type_)) {
    relative_ = tolerance.relative.value_or(format->usual_tolerance);
    absolute_ = tolerance.absolute ? *tolerance.absolute : relative_ * typical_magnitude(*format, bytes_);
  }
}

bool ExpectedOutput::is_right_in_some_order(const std::byte* found) const {
  const auto sorted = [&](const std::byte* first) {
    return sorted_elements(first, bytes_.size(), type_.size);
  };
  return !find_difference(sorted(found).data(), sorted(bytes_.data()).data());
}

bool ExpectedOutput::is_count_from(const std::byte* before) const {
  if (!type_.is_integer() || type_.size > sizeof(uint64_t) || bytes_.empty()) return false;
  uint64_t first = 0;
  uint64_t last = 0;
  std::memcpy(&first, before, type_.size);
  std::memcpy(&last, bytes_.data(), type_.size);
  return std::max(first, last) - std::min(first, last) > 1 &&
         std::equal(bytes_.begin() + type_.size, bytes_.end(), before + type_.size);
}

std::optional<std::string> ExpectedOutput::find_difference(const std::byte* found,
                                                           const std::byte* expected) const {
  if (bytes_.empty() || std::memcmp(found, expected, bytes_.size()) == 0) return std::nullopt;

  const auto format = real_format(type_);
  if (format && format->are_close(found, expected, bytes_.size(), relative_, absolute_)) return std::nullopt;

  const auto is_right = [&](size_t at) {
    if (!format) return std::memcmp(found + at, expected + at, type_.size) == 0;
    return format->are_close(found + at, expected + at, type_.size, relative_, absolute_);
  };
  size_t wrong = 0;
  size_t first = 0;
  for (size_t at = 0; at < bytes_.size(); at += type_.size) {
    if (!is_right(at) && wrong++ == 0) first = at;
  }

  std::string message =
      text(wrong, " of ", bytes_.size() / type_.size, " elements differ, first element ", first / type_.size);
  if (type_.kind == ElementKind::record) {
    message += "; structs are compared byte for byte, padding included";
  } else if (format || type_.size <= sizeof(uint64_t)) {
    message += text(": ", describe_element(type_, found + first), " instead of ",
                    describe_element(type_, expected + first));
  }
  return message;
}

}  // namespace gpucore::tune
