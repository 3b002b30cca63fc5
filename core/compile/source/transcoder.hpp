// Converts text from one encoding to another, with the C library's iconv.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace gpucore {

class Transcoder {
 public:
  enum class Stop : uint8_t { at_end, within_a_character, at_invalid_bytes };

  // Takes iconv's names, such as "UTF-16LE".
  Transcoder(const char* from, const char* to);

  // Moves whole characters from the start of `bytes` to the end of `out`, for as long as there are any.
  Stop convert(std::string_view& bytes, std::string& out);

 private:
  std::unique_ptr<void, int (*)(void*)> state_;
};

}  // namespace gpucore
