// Reads numbers in text, whatever the process's locale.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace gpucore {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

// The number that makes up all of `source`, but for trailing letters from `suffixes`.
template <class Number, class... Base>
std::optional<Number> whole_text_as(std::string_view source, std::string_view suffixes = "", Base... base) {
  Number number{};
  const auto [end, problem] = std::from_chars(source.data(), source.data() + source.size(), number, base...);
  const auto length = static_cast<size_t>(end - source.data());
  if (problem != std::errc() || source.find_first_not_of(suffixes, length) != std::string_view::npos) {
    return std::nullopt;
  }
  return number;
}

}  // namespace gpucore
