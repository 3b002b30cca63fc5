#include "core/compile/source/lexer.hpp"

#include <algorithm>

#include "core/support/digits.hpp"

namespace gpucore {
namespace {

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$' ||
         static_cast<uint8_t>(c) >= 0x80;
}

bool is_raw_string_prefix(std::string_view word) {
  return word.ends_with('R') &&
         (word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R");
}

}  // namespace

bool Token::is(std::string_view word) const {
  if (kind != Kind::word || text.size() < word.size()) return false;
  return text == word || (text.find('\\') != std::string_view::npos && spelling() == word);
}

std::string Token::spelling() const {
  std::string joined;
  std::string_view rest = text;
  for (size_t splice = 0; (splice = rest.find("\\\n")) != std::string_view::npos;
       rest.remove_prefix(splice + 2)) {
    joined += rest.substr(0, splice);
  }
  return joined += rest;
}

size_t Lexer::past_splices(size_t position) const {
  while (position + 1 < source_.size() && source_[position] == '\\' && source_[position + 1] == '\n')
    position += 2;
  return std::min(position, source_.size());
}

Token Lexer::next_or_comment() {
  while (peek() == ' ' || peek() == '\t' || peek() == '\f' || peek() == '\v') advance();
  const size_t begin = position_;
  const Token::Kind kind = scan();
  return {kind, source_.substr(begin, position_ - begin)};
}

Token Lexer::next() {
  Token token = next_or_comment();
  while (token.kind == Token::Kind::comment) token = next_or_comment();
  return token;
}

Token Lexer::next_across_lines() {
  Token token = next();
  while (token.kind == Token::Kind::newline) token = next();
  return token;
}

std::optional<Token> Lexer::header_name() {
  const Token first = Lexer(*this).next();
  const size_t begin = offset_of(first);
  if (!first.is('<') && !first.text.starts_with('"')) return std::nullopt;
  // Remembering a failure keeps a line of many openers linear.
  if (begin < unclosed_name_until_) return std::nullopt;
  Lexer ahead = *this;
  ahead.position_ = begin;
  const char closer = first.is('<') ? '>' : '"';
  do {
    ahead.advance();
  } while (!ahead.at_end() && ahead.peek() != closer && ahead.peek() != '\n');
  if (ahead.peek() != closer) {
    unclosed_name_until_ = ahead.position_;
    return std::nullopt;
  }
  position_ = past_splices(ahead.position_ + 1);
  return Token{Token::Kind::literal, source_.substr(begin, ahead.position_ + 1 - begin)};
}

Token::Kind Lexer::scan() {
  if (at_end()) return Token::Kind::end;
  const size_t begin = position_;
  const char first = peek();
  advance();
  if (first == '\n') return Token::Kind::newline;
  if (first == '/' && peek() == '/') {
    while (!at_end() && peek() != '\n') advance();
    return Token::Kind::comment;
  }
  if (first == '/' && peek() == '*') {
    skip_block_comment();
    return Token::Kind::comment;
  }
  if (first == '"' || first == '\'') {
    skip_quoted(first);
    return Token::Kind::literal;
  }
  if (is_digit(first)) {
    skip_number();
    return Token::Kind::number;
  }
  if (!is_word_character(first)) return Token::Kind::mark;
  while (is_word_character(peek())) advance();
  const bool may_be_raw = peek() == '"' && is_raw_string_prefix(source_.substr(begin, position_ - begin));
  return may_be_raw && skip_raw_string() ? Token::Kind::literal : Token::Kind::word;
}

void Lexer::skip_block_comment() {
  advance();
  for (char previous = '\0'; !at_end();) {
    const char current = peek();
    advance();
    if (previous == '*' && current == '/') return;
    previous = current;
  }
}

void Lexer::skip_number() {
  // An apostrophe here separates digits, and opens no literal.
  while (is_word_character(peek()) || peek() == '.' ||
         (peek() == '\'' && position_ + 1 < source_.size() && is_word_character(source_[position_ + 1]))) {
    advance();
  }
}

// One that is never closed, such as an apostrophe in skipped prose, ends with its line.
void Lexer::skip_quoted(char quote) {
  while (!at_end() && peek() != '\n') {
    const char current = peek();
    advance();
    if (current == quote) return;
    if (current == '\\' && peek() != '\n') advance();
  }
}

bool Lexer::skip_raw_string() {
  constexpr size_t kLongestDelimiter = 16;
  const std::string_view start = source_.substr(position_ + 1, kLongestDelimiter + 1);
  const size_t length = start.find_first_of("( )\\\n");
  if (length == std::string_view::npos || start[length] != '(') return false;
  const std::string closer = std::string(")").append(start.substr(0, length)).append("\"");
  const size_t close = source_.find(closer, position_ + 1 + length);
  position_ = close == std::string_view::npos ? source_.size() : past_splices(close + closer.size());
  return true;
}

}  // namespace gpucore
