// Reads the declarations of a PTX module, and of its code only the braces.
#include <algorithm>
#include <charconv>
#include <span>

#include "core/compile/binary_format.hpp"
#include "core/compile/image/image.hpp"
#include "core/compile/limits.hpp"
#include "core/compile/source/lexer.hpp"
#include "core/support/error.hpp"

namespace gpucore {
namespace {

using PtxTokens = std::span<const Token>;

[[noreturn]] void fail_as_cut_short(std::string_view where) {
  fail(ErrorKind::compile, "is truncated: the PTX ends ", where);
}

uint64_t ptx_number(std::string_view digits) {
  const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
  uint64_t value = 0;
  std::from_chars(digits.data() + (is_hex ? 2 : 0), digits.data() + digits.size(), value, is_hex ? 16 : 10);
  return value;
}

// The size of "b8", "f32", "bf16", "f16x2" and the like; 0 for any other word.
uint64_t ptx_type_size(std::string_view word) {
  if (word.starts_with("bf")) word.remove_prefix(1);
  if (word.find_first_of("bsuf") != 0) return 0;
  return ptx_number(word.substr(1)) / 8 * (word.ends_with("x2") ? 2 : 1);
}

// The place of a directive such as ".entry", or the end.
size_t find_directive(PtxTokens tokens, std::string_view name) {
  size_t at = 1;
  while (at < tokens.size() && !(tokens[at - 1].is('.') && tokens[at].is(name))) ++at;
  return std::min(at, tokens.size());
}

struct PtxDeclarator {
  std::string_view name;
  uint64_t size;
  uint64_t alignment;
};

// Reads a list such as ".param .u32 a, .param .align 8 .b8 b[16]" or ".global .f32 x = 1, y[2][3]".
std::vector<PtxDeclarator> ptx_declarators(PtxTokens tokens) {
  std::vector<PtxDeclarator> found;
  uint64_t size = 0;
  uint64_t lanes = 1;
  uint64_t alignment = 0;
  bool is_named = false;
  bool is_pointer = false;  // What follows ".ptr" describes the pointee.
  for (size_t at = 1; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    const Token& previous = tokens[at - 1];
    if (token.is(',')) {
      is_named = false;
    } else if (token.kind == Token::Kind::number) {
      if (previous.is("align") && !is_pointer) alignment = ptx_number(token.text);
      if (previous.is('[') && is_named) found.back().size *= ptx_number(token.text);
    } else if (token.is(']') && previous.is('[') && is_named) {
      found.back().size = 0;
    } else if (token.kind != Token::Kind::word || is_named) {
      continue;
    } else if (!previous.is('.')) {
      found.push_back({token.text, size * lanes, alignment != 0 ? alignment : size * lanes});
      is_named = true;
    } else if (token.is("param")) {
      size = alignment = 0;
      lanes = 1;
      is_pointer = false;
    } else if (token.is("ptr")) {
      is_pointer = true;
    } else if (token.is("v2") || token.is("v4") || token.is("v8")) {
      lanes = ptx_number(token.text.substr(1));
    } else if (token.is("texref") || token.is("surfref") || token.is("samplerref")) {
      size = sizeof(uint64_t);
    } else if (const uint64_t type_size = ptx_type_size(token.text)) {
      size = type_size;
    }
  }
  return found;
}

// From its name to the start of its body.
KernelSignature ptx_kernel(PtxTokens head) {
  if (head.empty() || head[0].kind != Token::Kind::word) fail_as_damaged("a kernel has no name");
  KernelSignature kernel{.symbol = std::string(head[0].text)};
  if (head.size() < 2 || !head[1].is('(')) return kernel;
  const auto close = std::find_if(head.begin(), head.end(), [](const Token& token) { return token.is(')'); });
  uint64_t end = 0;
  for (const auto& [name, size, alignment] : ptx_declarators({head.begin() + 1, close})) {
    if (!std::has_single_bit(alignment) || !fits_within(round_up(end, alignment), size, kMostArgumentBytes) ||
        alignment > kMostArgumentBytes) {
      fail_as_damaged(text("the parameter ", name, " has an impossible size or alignment"));
    }
    const uint64_t offset = round_up(end, alignment);
    kernel.parameters.push_back({.size = static_cast<uint32_t>(size),
                                 .alignment = static_cast<uint32_t>(alignment),
                                 .offset = static_cast<uint32_t>(offset)});
    end = offset + size;
  }
  return kernel;
}

class PtxOutlineReader {
 public:
  explicit PtxOutlineReader(std::string_view ptx) : lexer_(ptx) {}

  Program read() {
    for (Token first; (first = lexer_.next_across_lines()).kind != Token::Kind::end;) {
      const Token keyword = Lexer(lexer_).next();
      if (first.is('#') || keyword.is("version") || keyword.is("target") || keyword.is("address_size") ||
          keyword.is("file")) {
        read_line_directive(keyword);
      } else if (!first.is(';')) {
        read_statement(first);
      }
    }
    if (program_.architecture.empty()) fail_as_cut_short("before its .target");
    if (!is_past_header_) fail_as_cut_short("within its header");
    return std::move(program_);
  }

 private:
  // These have no semicolon, and end where the next directive begins.
  void read_line_directive(const Token& keyword) {
    lexer_.next();
    for (Token token; !(token = Lexer(lexer_).next()).ends_line() && !token.is('.'); lexer_.next()) {
      if (keyword.is("target") && token.text.starts_with("sm_")) {
        program_.architecture = text("compute_", token.text.substr(3));
      }
      if (keyword.is("address_size") && token.text == "64") is_past_header_ = true;
    }
  }

  void read_statement(Token token) {
    std::vector<Token> head;
    bool has_initializer = false;
    bool has_body = false;
    for (;; token = lexer_.next_across_lines()) {
      if (token.kind == Token::Kind::end) fail_as_cut_short("within a declaration");
      if (token.is('}')) fail_as_damaged("a brace closes that was never opened");
      // A kernel may have a .pragma, with its semicolon, between its parameters and its body.
      if (token.is(';') &&
          !(head.size() > 3 && head.back().kind == Token::Kind::literal && head[1].text != "pragma"))
        break;
      has_initializer = has_initializer || token.is('=');
      if (!token.is('{')) {
        head.push_back(token);
        continue;
      }
      skip_braces();
      has_body = !has_initializer;
      if (has_body) break;
    }
    is_past_header_ = true;
    note_declaration(head, has_body);
  }

  void skip_braces() {
    for (size_t depth = 1; depth > 0;) {
      const Token token = lexer_.next();
      if (token.kind == Token::Kind::end) fail_as_cut_short("within braces");
      if (token.is('{')) ++depth;
      if (token.is('}')) --depth;
    }
  }

  void note_declaration(PtxTokens head, bool has_body) {
    const auto has = [&](std::string_view name) { return find_directive(head, name) < head.size(); };
    if (has("entry")) {
      if (has_body) program_.kernels.push_back(ptx_kernel(head.subspan(find_directive(head, "entry") + 1)));
    } else if (!has("func") && !has("extern") && (has("global") || has("const"))) {
      for (const auto& variable : ptx_declarators(head)) {
        program_.variables.push_back({.symbol = std::string(variable.name), .size = variable.size});
      }
    }
  }

  Lexer lexer_;
  Program program_{.format = ImageFormat::ptx, .knowledge = Program::Knowledge::sizes};
  bool is_past_header_ = false;
};

}  // namespace

bool looks_like_ptx(std::string_view source) {
  Lexer lexer(source);
  return lexer.next_across_lines().is('.') && lexer.next().is("version");
}

Program inspect_ptx(std::string_view ptx) {
  if (!looks_like_ptx(ptx)) fail_as_damaged("its PTX does not begin with .version");
  return PtxOutlineReader(ptx).read();
}

}  // namespace gpucore
