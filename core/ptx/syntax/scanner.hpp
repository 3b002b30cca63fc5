// Splits PTX text into lexemes, and reads its literals.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/ptx/syntax/types.hpp"
#include "core/support/error.hpp"

namespace gpucore::ptx {

template <class... Parts>
[[noreturn]] void malformed_at(uint32_t line, const Parts&... parts) {
  fail(ErrorKind::compile, "malformed PTX at line ", line, ": ", parts...);
}

struct Lexeme {
  enum class Kind : uint8_t { end, name, dotted, number, string, symbol };

  Kind kind = Kind::end;
  std::string_view text;  // With its dot, or its quotes.
  uint32_t line = 1;
};

struct Literal {
  Type type = Type::b64;  // Or f32 or f64.
  uint64_t bits = 0;

  // Its bits where a value of the given type is wanted.
  uint64_t as(Type wanted) const;
};

// Cheap to copy, which is how a reader goes back.
class Scanner {
 public:
  explicit Scanner(std::string_view source) : rest_(source) { next(); }

  const Lexeme& peek() const { return lexeme_; }
  bool at(Lexeme::Kind kind) const { return lexeme_.kind == kind; }
  bool at(std::string_view spelling) const { return lexeme_.text == spelling; }
  Lexeme next();
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  std::string_view expect(Lexeme::Kind kind, std::string_view what);

  // A constant expression.
  Literal literal() { return expression(0, 0); }
  // A number alone, without operators.
  Literal number();
  uint32_t count(std::string_view what, uint32_t most = UINT32_MAX);

  // Moves past the next semicolon.
  void skip_statement();
  // Moves past the brace that closes the one just read.
  void skip_block();
  // Whether an error here means that the text was cut short: the present lexeme is the last, and ends
  // nothing.
  bool exhausted() const;

  [[noreturn]] void unexpected(std::string_view wanted) const;

 private:
  void skip_blanks();
  size_t word_length(size_t from) const;
  size_t number_length() const;
  size_t string_length();
  [[noreturn]] void unclosed(std::string_view what, size_t length);
  Literal expression(int least_precedence, unsigned depth);
  Literal unary(unsigned depth);

  std::string_view rest_;
  uint32_t line_ = 1;
  Lexeme lexeme_;
};

}  // namespace gpucore::ptx
