#include "core/ptx/syntax/statement.hpp"

namespace gpucore::ptx {
namespace {

Argument read_group(Lexer& lexer, Argument::Shape shape, std::string_view closer) {
  Argument group{shape, {}};
  if (shape == Argument::Shape::list && lexer.accept(closer)) return group;
  do {
    group.terms.push_back(read_term(lexer));
  } while (lexer.accept(","));
  lexer.expect(closer);
  return group;
}

Argument read_argument(Lexer& lexer, const Statement& statement) {
  if (lexer.accept("{")) return read_group(lexer, Argument::Shape::vector, "}");
  if (statement.opcode == "call" && lexer.accept("(")) return read_group(lexer, Argument::Shape::list, ")");
  if (lexer.accept("[")) {
    Argument address{Argument::Shape::address, {read_term(lexer)}};
    if (lexer.at(",")) throw Unsupported(statement.mnemonic());  // Coordinates in a tensor.
    lexer.expect("]");
    return address;
  }
  const Term first = read_term(lexer);
  if (lexer.accept("|")) return {Argument::Shape::pair, {first, read_term(lexer)}};
  return {Argument::Shape::single, {first}};
}

}  // namespace

std::string Statement::mnemonic() const {
  return text(opcode, modifiers.empty() ? "" : ".", join(modifiers, "."));
}

Term read_term(Lexer& lexer) {
  Term term;
  term.negated = lexer.accept("!");
  if (lexer.at(Token::Kind::name) && !lexer.at("WARP_SZ")) {
    term.name = lexer.next().text;
    if (lexer.at(Token::Kind::dotted)) term.component = lexer.next().text;
    if (!lexer.at("+") && !lexer.at("-")) return term;
  }
  term.literal = lexer.literal();
  return term;
}

void read_arguments(Lexer& lexer, Statement& statement) {
  if (lexer.accept(";")) return;
  do {
    statement.arguments.push_back(read_argument(lexer, statement));
  } while (lexer.accept(","));
  lexer.expect(";");
}

}  // namespace gpucore::ptx
