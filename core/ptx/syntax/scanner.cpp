#include "core/ptx/syntax/scanner.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

#include "core/support/digits.hpp"

namespace gpucore::ptx {
namespace {

constexpr unsigned kDeepestExpression = 64;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_word_part(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '$'; }

template <class Value, class... Base>
bool read_whole(std::string_view digits, Value& value, Base... base) {
  const char* const end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, value, base...);
  return result.ec == std::errc{} && result.ptr == end;
}

std::optional<Literal> read_number(std::string_view digits) {
  const char prefix = digits.size() > 2 && digits[0] == '0' ? static_cast<char>(digits[1] | 0x20) : '\0';
  Literal literal;
  int base = 10;
  if (prefix == 'f' || prefix == 'd' || prefix == 'x' || prefix == 'b') {
    digits.remove_prefix(2);
    base = prefix == 'b' ? 2 : 16;
    if (prefix == 'f' || prefix == 'd') {
      literal.type = prefix == 'f' ? Type::f32 : Type::f64;
      if (digits.size() != size_t{2} * size_of(literal.type)) return std::nullopt;
    }
  } else if (digits.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    if (!read_whole(digits, value)) return std::nullopt;
    return Literal{Type::f64, std::bit_cast<uint64_t>(value)};
  } else if (digits[0] == '0') {
    base = 8;
  }
  if (digits.ends_with('U')) digits.remove_suffix(1);
  if (!read_whole(digits, literal.bits, base)) return std::nullopt;
  return literal;
}

// 0 for anything but a binary operator.
int precedence_of(std::string_view spelling) {
  if (spelling == "*" || spelling == "/") return 6;
  if (spelling == "+" || spelling == "-") return 5;
  if (spelling == "<<" || spelling == ">>") return 4;
  if (spelling == "&") return 3;
  if (spelling == "^") return 2;
  return spelling == "|" ? 1 : 0;
}

uint64_t evaluate(const Lexeme& operation, uint64_t left, uint64_t right) {
  switch (operation.text[0]) {
    case '*':
      return left * right;
    case '/':
      if (right == 0) malformed_at(operation.line, "a constant is divided by zero");
      if (right == UINT64_MAX) return 0 - left;
      return static_cast<uint64_t>(static_cast<int64_t>(left) / static_cast<int64_t>(right));
    case '+':
      return left + right;
    case '-':
      return left - right;
    case '<':
      return left << (right % 64);
    case '>':
      return static_cast<uint64_t>(static_cast<int64_t>(left) >> (right % 64));
    case '&':
      return left & right;
    case '^':
      return left ^ right;
    default:
      return left | right;
  }
}

}  // namespace

uint64_t Literal::as(Type wanted) const {
  if (type == Type::f64 && size_of(wanted) == 4) {
    return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(bits)));
  }
  if (type == Type::f32 && wanted == Type::f64) {
    return std::bit_cast<uint64_t>(static_cast<double>(std::bit_cast<float>(static_cast<uint32_t>(bits))));
  }
  return bits;
}

void Scanner::skip_blanks() {
  while (!rest_.empty()) {
    size_t length = 1;
    if (rest_.starts_with("//")) {
      length = std::min(rest_.find('\n'), rest_.size());
    } else if (rest_.starts_with("/*")) {
      length = rest_.find("*/", 2);
      if (length == std::string_view::npos) unclosed("a comment", rest_.size());
      length += 2;
    } else if (rest_ != std::string_view("\0", 1) && rest_[0] != ' ' &&
               (rest_[0] < '\t' || rest_[0] > '\r')) {
      return;
    }
    line_ += static_cast<uint32_t>(std::count(rest_.begin(), rest_.begin() + length, '\n'));
    rest_.remove_prefix(length);
  }
}

size_t Scanner::word_length(size_t from) const {
  while (from < rest_.size() && is_word_part(rest_[from])) ++from;
  return from;
}

size_t Scanner::number_length() const {
  size_t length = word_length(0);
  if (rest_.substr(length).starts_with('.')) length = word_length(length + 1);
  const bool decimal = length < 2 || !is_letter(rest_[1]) || (rest_[1] | 0x20) == 'e';
  const bool signed_exponent = decimal && (rest_[length - 1] | 0x20) == 'e' && length < rest_.size() &&
                               (rest_[length] == '+' || rest_[length] == '-');
  return signed_exponent ? word_length(length + 1) : length;
}

size_t Scanner::string_length() {
  size_t index = 1;
  for (; index < rest_.size() && rest_[index] != '\n'; ++index) {
    if (rest_[index] == '"') return index + 1;
    if (rest_[index] == '\\') ++index;
  }
  unclosed("a string", std::min(index, rest_.size()));
}

void Scanner::unclosed(std::string_view what, size_t length) {
  rest_.remove_prefix(length);
  lexeme_ = {};
  malformed_at(line_, what, " is never closed");
}

Lexeme Scanner::next() {
  skip_blanks();
  Lexeme::Kind kind = Lexeme::Kind::symbol;
  size_t length = 1;
  if (rest_.empty()) {
    kind = Lexeme::Kind::end;
    length = 0;
  } else if (is_digit(rest_[0])) {
    kind = Lexeme::Kind::number;
    length = number_length();
  } else if (is_word_part(rest_[0]) || rest_[0] == '%') {
    kind = Lexeme::Kind::name;
    length = word_length(1);
  } else if (rest_[0] == '.') {
    kind = Lexeme::Kind::dotted;
    length = word_length(1);
    while (rest_.substr(length).starts_with("::")) length = word_length(length + 2);
  } else if (rest_[0] == '"') {
    kind = Lexeme::Kind::string;
    length = string_length();
  } else if (rest_.starts_with("<<") || rest_.starts_with(">>")) {
    length = 2;
  } else if (rest_[0] < '!' || rest_[0] > '~') {
    malformed_at(line_, "the byte ", Hex{static_cast<uint8_t>(rest_[0])}, " is not PTX text");
  }
  const Lexeme following{kind, rest_.substr(0, length), line_};
  rest_.remove_prefix(length);
  return std::exchange(lexeme_, following);
}

bool Scanner::accept(std::string_view spelling) {
  if (!at(spelling)) return false;
  next();
  return true;
}

void Scanner::expect(std::string_view spelling) {
  if (!accept(spelling)) unexpected(text('\'', spelling, '\''));
}

std::string_view Scanner::expect(Lexeme::Kind kind, std::string_view what) {
  if (!at(kind)) unexpected(what);
  return next().text;
}

bool Scanner::exhausted() const {
  return !at("}") && !at(";") && rest_.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

void Scanner::unexpected(std::string_view wanted) const {
  if (at(Lexeme::Kind::end)) malformed_at(lexeme_.line, "expected ", wanted, ", but the text ends");
  malformed_at(lexeme_.line, "expected ", wanted, ", but found '", lexeme_.text.substr(0, 80), '\'');
}

Literal Scanner::number() {
  const auto literal = at(Lexeme::Kind::number) ? read_number(lexeme_.text) : std::nullopt;
  if (!literal) unexpected("a number");
  next();
  return *literal;
}

uint32_t Scanner::count(std::string_view what, uint32_t most) {
  const auto literal = at(Lexeme::Kind::number) ? read_number(lexeme_.text) : std::nullopt;
  if (!literal || literal->type != Type::b64 || literal->bits > most) unexpected(text(what, " up to ", most));
  next();
  return static_cast<uint32_t>(literal->bits);
}

Literal Scanner::unary(unsigned depth) {
  if (depth > kDeepestExpression) malformed_at(lexeme_.line, "an expression is nested too deeply");
  if (accept("WARP_SZ")) return {Type::b64, 32};
  if (accept("+")) return unary(depth + 1);
  if (accept("~")) return {Type::b64, ~unary(depth + 1).bits};
  if (accept("-")) {
    const Literal value = unary(depth + 1);
    if (value.type == Type::b64) return {Type::b64, 0 - value.bits};
    return {value.type, value.bits ^ uint64_t{1} << (8 * size_of(value.type) - 1)};
  }
  if (!accept("(")) return number();
  const Literal value = expression(0, depth + 1);
  expect(")");
  return value;
}

Literal Scanner::expression(int least_precedence, unsigned depth) {
  Literal left = unary(depth);
  while (precedence_of(lexeme_.text) > least_precedence) {
    const Lexeme operation = next();
    const Literal right = expression(precedence_of(operation.text), depth + 1);
    if (left.type != Type::b64 || right.type != Type::b64) {
      malformed_at(operation.line, "only integer constants can be combined with '", operation.text, '\'');
    }
    left.bits = evaluate(operation, left.bits, right.bits);
  }
  return left;
}

void Scanner::skip_statement() {
  while (!accept(";")) {
    if (at(Lexeme::Kind::end)) unexpected("';'");
    next();
  }
}

void Scanner::skip_block() {
  for (size_t open = 1; open != 0; next()) {
    if (at(Lexeme::Kind::end)) unexpected("'}'");
    if (at("{")) ++open;
    if (at("}")) --open;
  }
}

}  // namespace gpucore::ptx
