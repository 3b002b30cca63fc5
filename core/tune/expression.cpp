#include "core/tune/expression.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/support/digits.hpp"
#include "core/support/error.hpp"
#include "core/support/scope_exit.hpp"

namespace gpucore::tune {
namespace {

// These bound the recursion of parsing and of evaluation.
constexpr size_t kLongestExpression = 2000;
constexpr int kDeepestNesting = 40;

constexpr std::string_view kKeywords[] = {"and", "or", "not", "if", "else", "true", "false", "True", "False"};

struct Spelling {
  std::string_view token;
  Operator operation;
};

constexpr Spelling kComparisons[] = {{"==", Operator::equal},  {"!=", Operator::unequal},
                                     {"<", Operator::less},    {"<=", Operator::at_most},
                                     {">", Operator::greater}, {">=", Operator::at_least}};
constexpr Spelling kShifts[] = {{"<<", Operator::shift_left}, {">>", Operator::shift_right}};
constexpr Spelling kSums[] = {{"+", Operator::add}, {"-", Operator::subtract}};
constexpr Spelling kProducts[] = {{"*", Operator::multiply},
                                  {"/", Operator::divide},
                                  {"//", Operator::floor_divide},
                                  {"%", Operator::remainder}};

// A no-break space comes along with text that is pasted from a web page, and no message could show it.
size_t space_length(std::string_view source) {
  if (source.starts_with("\u00A0")) return 2;
  return source.substr(0, 1).find_first_of(" \t\r\n") == 0 ? 1 : 0;
}

bool starts_number(std::string_view source) {
  if (source.starts_with('.')) source.remove_prefix(1);
  return !source.empty() && is_digit(source[0]);
}

// That of a word, with any attributes and indices that follow it: "x.shape[-1]".
size_t path_length(std::string_view source) {
  for (size_t length = word_length(source); length > 0;) {
    const std::string_view rest = source.substr(length);
    const size_t close = rest.find_first_not_of("-0123456789", 1);
    if (rest.starts_with('.') && !starts_number(rest) && word_length(rest.substr(1)) > 0) {
      length += 1 + word_length(rest.substr(1));
    } else if (rest.starts_with('[') && close != std::string_view::npos && rest[close] == ']') {
      length += close + 1;
    } else {
      return length;
    }
  }
  return 0;
}

bool is_name(std::string_view token) { return is_free_name(token.substr(0, word_length(token))); }

// The length of the token that `source`, which is not empty, begins with.
size_t token_length(std::string_view source) {
  if (starts_number(source)) {
    size_t length = word_length(source);
    if (source.substr(length).starts_with('.')) length += 1 + word_length(source.substr(length + 1));
    const bool has_signed_exponent = (source[length - 1] == 'e' || source[length - 1] == 'E') &&
                                     !source.starts_with("0x") &&
                                     source.find_first_of("+-", length) == length;
    return has_signed_exponent ? length + 1 + word_length(source.substr(length + 1)) : length;
  }
  if (const size_t length = path_length(source); length > 0) return length;
  if (source[0] == '"' || source[0] == '\'')
    return std::min(source.find(source[0], 1), source.size() - 1) + 1;
  for (const std::string_view pair : {"**", "//", "<<", ">>", "==", "!=", "<=", ">=", "&&", "||"}) {
    if (source.starts_with(pair)) return 2;
  }
  size_t length = 1;
  while (length < source.size() && (source[length] & 0xC0) == 0x80) ++length;  // The rest of a UTF-8 letter.
  return length;
}

}  // namespace

// Recursive descent, with one function for each of Python's levels of precedence, loosest first.
class Expressions::Parser {
 public:
  Parser(Expressions& result, std::string_view source, std::span<const std::string> names)
      : result_(result), rest_(source), names_(names) {
    advance();
  }

  std::vector<uint32_t> whole() {
    std::vector<uint32_t> roots = list();
    if (!token_.empty()) refuse_token("an operator");
    return roots;
  }

 private:
  using Kind = Node::Kind;

  std::vector<uint32_t> list() {
    std::vector<uint32_t> items{conditional()};
    while (accept(",")) items.push_back(conditional());
    return items;
  }

  uint32_t conditional() {
    const uint32_t value = disjunction();
    if (!accept("if")) return value;
    const uint32_t condition = disjunction();
    expect("else");
    return choice(condition, value, nested(&Parser::conditional));
  }

  uint32_t disjunction() {
    uint32_t left = conjunction();
    while (accept("or") || accept("||"))
      left = add({.kind = Kind::either, .operands = {left, conjunction()}});
    return left;
  }

  uint32_t conjunction() {
    uint32_t left = negation();
    while (accept("and") || accept("&&")) left = add({.kind = Kind::both, .operands = {left, negation()}});
    return left;
  }

  uint32_t negation() { return accept("not") ? opposite(nested(&Parser::negation)) : comparison(); }

  // "32 <= a * b <= 1024" is a chain, as in Python.
  uint32_t comparison() {
    const uint32_t first = shift();
    const uint32_t rest = links();
    return rest == kEnd ? first : add({.kind = Kind::chain, .operands = {first, rest}});
  }

  uint32_t links() {
    const auto comparing = accept(kComparisons);
    if (!comparing) return kEnd;
    const uint32_t right = shift();
    return operation(*comparing, right, nested(&Parser::links));
  }

  uint32_t shift() { return left_to_right(kShifts, &Parser::sum); }
  uint32_t sum() { return left_to_right(kSums, &Parser::product); }
  uint32_t product() { return left_to_right(kProducts, &Parser::signed_term); }

  uint32_t signed_term() {
    if (accept("-")) return negative(nested(&Parser::signed_term));
    if (accept("+")) return nested(&Parser::signed_term);
    if (accept("!")) return opposite(nested(&Parser::signed_term));
    const uint32_t base = nested(&Parser::atom);
    return accept("**") ? operation(Operator::power, base, nested(&Parser::signed_term)) : base;
  }

  uint32_t atom() {
    if (accept("(")) {
      const uint32_t inner = conditional();
      expect(")");
      return inner;
    }
    const std::string_view token = token_;
    if (is_name(token)) {
      advance();
      return accept("(") ? call(token) : name(token);
    }
    const bool is_quoted =
        token.size() > 1 && (token[0] == '"' || token[0] == '\'') && token.back() == token[0];
    Value value = is_quoted ? value_of(token.substr(1, token.size() - 2)) : value_of(token);
    if (!is_quoted && std::holds_alternative<std::string>(value)) refuse_token("a number or a name");
    advance();
    return add({.constant = std::move(value)});
  }

  uint32_t name(std::string_view word) {
    const auto index = static_cast<size_t>(std::find(names_.begin(), names_.end(), word) - names_.begin());
    if (index == names_.size()) refuse("there is no parameter '", word, "'; the names are ", join(names_));
    result_.names_needed_ = std::max(result_.names_needed_, index + 1);
    return add({.kind = Kind::name, .operands = {static_cast<uint32_t>(index)}});
  }

  uint32_t call(std::string_view function) {
    const bool is_extreme = function == "min" || function == "max";
    const bool is_unary = function == "abs" || function == "floor" || function == "ceil";
    if (!is_extreme && !is_unary && function != "ceil_div") {
      refuse("there is no function '", function, "'; there are min, max, abs, ceil, floor and ceil_div");
    }
    const std::vector<uint32_t> arguments = list();
    expect(")");
    if (is_extreme ? arguments.size() < 2 : arguments.size() != (is_unary ? 1U : 2U)) {
      refuse(function, " takes ",
             is_unary     ? "one argument"
             : is_extreme ? "two arguments or more"
                          : "two arguments");
    }
    uint32_t value = arguments[0];
    if (function == "abs") return add({.kind = Kind::magnitude, .operands = {value}});
    if (function == "floor") return floor(value);
    if (function == "ceil") return negative(floor(negative(value)));
    if (function == "ceil_div") return operation(Operator::ceil_divide, value, arguments[1]);
    for (size_t i = 1; i < arguments.size(); ++i) {
      value = operation(function == "min" ? Operator::least : Operator::most, value, arguments[i]);
    }
    return value;
  }

  uint32_t left_to_right(std::span<const Spelling> spellings, uint32_t (Parser::*operand)()) {
    uint32_t left = (this->*operand)();
    while (const auto found = accept(spellings)) left = operation(*found, left, (this->*operand)());
    return left;
  }

  uint32_t nested(uint32_t (Parser::*level)()) {
    if (++depth_ > kDeepestNesting) refuse("it is nested too deeply");
    const ScopeExit leave([&] { --depth_; });
    return (this->*level)();
  }

  uint32_t add(Node node) {
    result_.nodes_.push_back(std::move(node));
    return static_cast<uint32_t>(result_.nodes_.size() - 1);
  }
  uint32_t constant(int64_t value) { return add({.constant = value}); }
  uint32_t operation(Operator which, uint32_t left, uint32_t right) {
    return add({.kind = Kind::operation, .operation = which, .operands = {left, right}});
  }
  uint32_t choice(uint32_t condition, uint32_t then, uint32_t otherwise) {
    return add({.kind = Kind::choice, .operands = {condition, then, otherwise}});
  }
  uint32_t floor(uint32_t value) { return add({.kind = Kind::floor, .operands = {value}}); }
  uint32_t negative(uint32_t value) { return operation(Operator::subtract, constant(0), value); }
  uint32_t opposite(uint32_t value) { return choice(value, constant(0), constant(1)); }

  void advance() {
    while (const size_t length = space_length(rest_)) rest_.remove_prefix(length);
    token_ = rest_.substr(0, rest_.empty() ? 0 : token_length(rest_));
    rest_.remove_prefix(token_.size());
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  std::optional<Operator> accept(std::span<const Spelling> spellings) {
    for (const Spelling& spelling : spellings) {
      if (accept(spelling.token)) return spelling.operation;
    }
    return std::nullopt;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse_token(text('\'', token, '\''));
  }

  [[noreturn]] void refuse_token(std::string_view wanted) const {
    if (token_.empty()) refuse("it ends where ", wanted, " should follow");
    refuse("found '", token_, "' where ", wanted, " should be");
  }

  Expressions& result_;
  std::string_view token_;
  std::string_view rest_;
  std::span<const std::string> names_;
  int depth_ = 0;
};

Expressions::Expressions(std::string_view role, std::string_view source, std::span<const std::string> names,
                         size_t most) {
  if (source.size() > kLongestExpression) refuse(role, " is longer than ", kLongestExpression, " characters");
  label_ = text(role, " \"", source, "\": ");
  try {
    roots_ = Parser(*this, source, names).whole();
  } catch (const Error& error) {
    refuse(label_, error.what());
  }
  if (size() > most) refuse(label_, "it has ", size(), " parts, and may have at most ", most);
}

bool Expressions::uses(size_t name) const {
  return std::ranges::any_of(
      nodes_, [&](const Node& node) { return node.kind == Node::Kind::name && node.operands[0] == name; });
}

bool Expressions::truth(size_t index, std::span<const Value* const> values) const {
  try {
    return is_true(evaluate(roots_[index], values));
  } catch (const Error& error) {
    refuse(label_, error.what());
  }
}

uint64_t Expressions::count(size_t index, std::span<const Value* const> values) const {
  try {
    const Value value = evaluate(roots_[index], values);
    const Value whole = round_down(value);
    if (is_true(calculate(Operator::unequal, value, whole))) {
      refuse(describe(value), " is not a whole number; divide with // or ceil_div");
    }
    if (std::get<int64_t>(whole) < 0) refuse(describe(value), " is negative");
    return static_cast<uint64_t>(std::get<int64_t>(whole));
  } catch (const Error& error) {
    refuse(label_, error.what());
  }
}

double Expressions::number(size_t index, std::span<const Value* const> values) const {
  try {
    return as_real(evaluate(roots_[index], values));
  } catch (const Error& error) {
    refuse(label_, error.what());
  }
}

Value Expressions::evaluate(uint32_t index, std::span<const Value* const> values) const {
  const Node& node = nodes_[index];
  const auto operand = [&](size_t which) { return evaluate(node.operands[which], values); };
  switch (node.kind) {
    case Node::Kind::constant:
      return node.constant;
    case Node::Kind::name:
      return *values[node.operands[0]];
    case Node::Kind::operation:
      return calculate(node.operation, operand(0), operand(1));
    case Node::Kind::choice:
      return operand(is_true(operand(0)) ? 1 : 2);
    case Node::Kind::floor:
      return round_down(operand(0));
    case Node::Kind::chain:
      return int64_t{holds(nodes_[node.operands[1]], operand(0), values)};
    default:
      break;
  }
  Value first = operand(0);
  if (node.kind == Node::Kind::magnitude) {
    return calculate(Operator::most, first, calculate(Operator::subtract, int64_t{0}, first));
  }
  return is_true(first) == (node.kind == Node::Kind::either) ? first : operand(1);
}

// A link holds its comparison, its right side and the next link.
bool Expressions::holds(const Node& link, const Value& left, std::span<const Value* const> values) const {
  const Value right = evaluate(link.operands[0], values);
  return is_true(calculate(link.operation, left, right)) &&
         (link.operands[1] == kEnd || holds(nodes_[link.operands[1]], right, values));
}

std::string rewrite_names(std::string_view source, FunctionRef<std::string(std::string_view name)> rewrite) {
  std::string result;
  while (!source.empty()) {
    const std::string_view token = source.substr(0, token_length(source));
    source.remove_prefix(token.size());
    std::string_view rest = source;
    while (const size_t length = is_name(token) ? space_length(rest) : 0) rest.remove_prefix(length);
    result += is_name(token) && !rest.starts_with('(') ? rewrite(token) : std::string(token);
  }
  return result;
}

bool is_free_name(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) && word_length(name) == name.size() &&
         std::find(std::begin(kKeywords), std::end(kKeywords), name) == std::end(kKeywords);
}

size_t word_length(std::string_view source) {
  const auto is_part = [](char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  return static_cast<size_t>(std::find_if_not(source.begin(), source.end(), is_part) - source.begin());
}

}  // namespace gpucore::tune
