#include "core/compile/source/source_text.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/compile/source/lexer.hpp"
#include "core/support/error.hpp"

namespace gpucore {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

struct WideEncoding {
  size_t unit_size;
  bool big_endian;
};

[[noreturn]] void fail_at_end_of(std::string_view before, std::string_view name, std::string_view problem) {
  fail(ErrorKind::compile, name, "(", std::count(before.begin(), before.end(), '\n') + 1, "): ", problem,
       "; save the file as UTF-8");
}

std::optional<WideEncoding> wide_encoding_of(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xFF\xFE\0\0"sv)) return WideEncoding{4, false};
  if (bytes.starts_with("\0\0\xFE\xFF"sv)) return WideEncoding{4, true};
  if (bytes.starts_with("\xFF\xFE")) return WideEncoding{2, false};
  if (bytes.starts_with("\xFE\xFF")) return WideEncoding{2, true};
  // Without a mark, UTF-16 shows in that code is mostly ASCII, whose every other byte is then zero.
  if (bytes.size() < 4 || bytes.find('\0') == std::string_view::npos) return std::nullopt;
  size_t little = 0;
  size_t big = 0;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    if (bytes[at] != 0 && bytes[at + 1] == 0) ++little;
    if (bytes[at] == 0 && bytes[at + 1] != 0) ++big;
  }
  if (std::max(little, big) <= bytes.size() / 4) return std::nullopt;
  return WideEncoding{2, big > little};
}

void append_utf8(std::string& out, uint32_t code) {
  const int trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const uint32_t lead = trailing == 0 ? 0 : 0xFF80U >> trailing;
  out += static_cast<char>(lead | (code >> (6 * trailing)));
  for (int index = trailing - 1; index >= 0; --index)
    out += static_cast<char>(0x80 | ((code >> (6 * index)) & 0x3F));
}

std::string narrow_to_utf8(std::string_view bytes, WideEncoding encoding, std::string_view name) {
  std::string out;
  const auto take_unit = [&] {
    if (bytes.size() < encoding.unit_size) fail_at_end_of(out, name, "the text ends within a character");
    uint32_t unit = 0;
    for (size_t index = 0; index < encoding.unit_size; ++index) {
      unit = unit << 8 |
             static_cast<uint8_t>(bytes[encoding.big_endian ? index : encoding.unit_size - 1 - index]);
    }
    bytes.remove_prefix(encoding.unit_size);
    return unit;
  };
  while (!bytes.empty() && bytes != std::string_view("\0", 1)) {
    uint32_t code = take_unit();
    if (code >= 0xD800 && code < 0xDC00 && encoding.unit_size == 2) {
      const uint32_t low = take_unit();
      if (low >= 0xDC00 && low < 0xE000) code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) {
      fail_at_end_of(out, name, text(Hex{code}, " is no character in UTF-", 8 * encoding.unit_size));
    }
    append_utf8(out, code);
  }
  return out;
}

// The length of the character that `bytes` begins with, or 0 if it is not UTF-8.
size_t utf8_length(std::string_view bytes) {
  const auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0x80) return 1;
  const size_t length = lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
  if (length == 0 || bytes.size() < length) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  const bool is_overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  return is_overlong || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? 0 : length;
}

size_t utf8_prefix_length(std::string_view bytes) {
  size_t at = 0;
  while (at < bytes.size()) {
    uint64_t eight = 0x80;
    if (bytes.size() - at >= sizeof eight) std::memcpy(&eight, bytes.data() + at, sizeof eight);
    const size_t length = (eight & 0x8080808080808080) == 0 ? sizeof eight : utf8_length(bytes.substr(at));
    if (length == 0) break;
    at += length;
  }
  return at;
}

std::string with_unix_line_ends(std::string_view rest) {
  std::string out;
  out.reserve(rest.size() + 1);
  for (size_t end = 0; (end = rest.find('\r')) != std::string_view::npos;) {
    out += rest.substr(0, end);
    const size_t after = std::min(rest.find_first_not_of('\r', end), rest.size());
    // "\r\r\n" is one line end that was converted twice.
    if (!rest.substr(after).starts_with('\n')) out.append(after - end, '\n');
    rest.remove_prefix(after);
  }
  out += rest;
  if (!out.ends_with('\n')) out += '\n';
  return out;
}

// Drops what nvcc's host preprocessor overlooks: blanks after a line's final backslash, and the byte-order
// mark at the start of a file, which joining files leaves at the start of a line.
std::string without_invisible_extras(std::string source) {
  if (source.find('\\') == std::string::npos && source.find(kUtf8Mark) == std::string::npos) return source;
  std::string out;
  out.reserve(source.size());
  for (std::string_view rest = source; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(line.size() + 1);
    while (line.starts_with(kUtf8Mark)) line.remove_prefix(kUtf8Mark.size());
    const size_t last = line.find_last_not_of(" \t");
    if (last != std::string_view::npos && line[last] == '\\') line = line.substr(0, last + 1);
    (out += line) += '\n';
  }
  return out;
}

// Reads each byte that is not UTF-8 as Latin-1. A wrong guess is harmless in a comment, and nowhere else.
std::string with_comments_in_utf8(std::string_view source, std::string_view name) {
  std::string out;
  size_t copied = 0;
  Lexer lexer(source);
  for (Token token; (token = lexer.next_or_comment()).kind != Token::Kind::end;) {
    const size_t end = lexer.offset_of(token) + token.text.size();
    for (size_t at = lexer.offset_of(token); (at += utf8_prefix_length(source.substr(at, end - at))) < end;
         ++at) {
      const auto byte = static_cast<uint8_t>(source[at]);
      if (token.kind != Token::Kind::comment) {
        fail_at_end_of(
            source.substr(0, at), name,
            text("the byte ", Hex{byte}, " is not UTF-8, and outside a comment its meaning matters"));
      }
      if (token.text.starts_with("//") && source.substr(at + 1).starts_with("\\\n")) {
        fail_at_end_of(
            source.substr(0, at), name,
            "this comment ends either in a backslash, which hides the next line, or in a Shift JIS, "
            "GBK or Big5 character");
      }
      out += source.substr(copied, at - copied);
      append_utf8(out, byte);
      copied = at + 1;
    }
  }
  return out += source.substr(copied);
}

}  // namespace

std::string decode_source(std::string_view bytes, std::string_view name) {
  std::string narrowed;
  if (const auto encoding = wide_encoding_of(bytes))
    bytes = narrowed = narrow_to_utf8(bytes, *encoding, name);
  // The terminator of a C array, and DOS's end-of-file character.
  while (bytes.ends_with('\0') || bytes.ends_with('\x1A')) bytes.remove_suffix(1);

  std::string source = without_invisible_extras(with_unix_line_ends(bytes));
  if (const size_t nul = source.find('\0'); nul != std::string::npos) {
    fail_at_end_of(std::string_view(source).substr(0, nul), name,
                   "there is a NUL byte, so this is not text, or it is in an encoding that cannot be told");
  }
  if (utf8_prefix_length(source) == source.size()) return source;
  return with_comments_in_utf8(source, name);
}

}  // namespace gpucore
