// Builds messages from strings and numbers, without streams and whatever the process's locale.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace gpucore {

// A size, written for people: "512 bytes", "1.50 GiB".
struct ByteCount {
  uint64_t value;
};

// An address or a bit pattern: "0x7f00".
struct Hex {
  uint64_t value;
};

void append_text(std::string& out, std::string_view part);
void append_text(std::string& out, double part);
void append_text(std::string& out, ByteCount part);
void append_text(std::string& out, Hex part);

template <std::integral Integer>
void append_text(std::string& out, Integer part) {
  if constexpr (std::same_as<Integer, char>) {
    out += part;
  } else {
    out += std::to_string(part);
  }
}

// Concatenates its parts. A type joins in by declaring `append_text` in its own namespace.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::string out;
  (append_text(out, parts), ...);
  return out;
}

template <class Range>
std::string join(const Range& parts, std::string_view separator = ", ") {
  std::string out;
  std::string_view pending;
  for (const auto& part : parts) {
    out += pending;
    append_text(out, part);
    pending = separator;
  }
  return out;
}

}  // namespace gpucore
