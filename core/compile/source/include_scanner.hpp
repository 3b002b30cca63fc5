// Finds the includes in decoded source text, without preprocessing it. Every branch of every #if is read, so
// there may be more than the compiler will use.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpucore {

// An #include, or a __has_include.
struct IncludeSite {
  enum class Form : uint8_t { quoted, angled, computed };

  Form form = Form::quoted;
  bool is_test = false;  // __has_include.
  bool is_next = false;  // The _next variant of either.
  std::string name;      // Without its delimiters. If computed, the tokens that expand to it.
  size_t begin = 0;      // From the keyword to the end of the name.
  size_t end = 0;
};

// In order, and never overlapping.
std::vector<IncludeSite> scan_includes(std::string_view source);

}  // namespace gpucore
