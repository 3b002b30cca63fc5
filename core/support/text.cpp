#include "core/support/text.hpp"

#include <array>
#include <charconv>

namespace gpucore {
namespace {

template <class... Format>
void append_number(std::string& out, Format... format) {
  std::array<char, 32> digits{};
  out.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), format...).ptr);
}

}  // namespace

void append_text(std::string& out, std::string_view part) { out += part; }

void append_text(std::string& out, double part) { append_number(out, part); }

void append_text(std::string& out, ByteCount part) {
  if (part.value < 1024) {
    out += text(part.value, part.value == 1 ? " byte" : " bytes");
    return;
  }
  constexpr std::array units{" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
  double amount = static_cast<double>(part.value) / 1024;
  size_t unit = 0;
  for (; amount >= 1024; amount /= 1024) ++unit;
  append_number(out, amount, std::chars_format::fixed, 2);
  out += units[unit];
}

void append_text(std::string& out, Hex part) {
  out += "0x";
  append_number(out, part.value, 16);
}

}  // namespace gpucore
