#include "core/ptx/syntax/statement.hpp"

namespace gpucore::ptx {
namespace {

Argument read_group(Scanner& scanner, Argument::Shape shape, std::string_view closer) {
  Argument group{shape, {}};
  if (shape == Argument::Shape::list && scanner.accept(closer)) return group;
  do {
    group.terms.push_back(read_term(scanner));
  } while (scanner.accept(","));
  scanner.expect(closer);
  return group;
}

Argument read_argument(Scanner& scanner, const Statement& statement) {
  if (scanner.accept("{")) return read_group(scanner, Argument::Shape::vector, "}");
  if (statement.opcode == "call" && scanner.accept("("))
    return read_group(scanner, Argument::Shape::list, ")");
  if (scanner.accept("[")) {
    Argument address{Argument::Shape::address, {read_term(scanner)}};
    while (scanner.accept(",")) {
      const std::vector<Term> more = scanner.accept("{")
                                         ? read_group(scanner, Argument::Shape::vector, "}").terms
                                         : std::vector{read_term(scanner)};
      address.terms.insert(address.terms.end(), more.begin(), more.end());
      address.shape = Argument::Shape::coordinates;
    }
    scanner.expect("]");
    return address;
  }
  const Term first = read_term(scanner);
  if (scanner.accept("|")) return {Argument::Shape::pair, {first, read_term(scanner)}};
  return {Argument::Shape::single, {first}};
}

}  // namespace

std::string Statement::mnemonic() const {
  return text(opcode, modifiers.empty() ? "" : ".", join(modifiers, "."));
}

Term read_term(Scanner& scanner) {
  Term term;
  term.negated = scanner.accept("!");
  if (scanner.at(Lexeme::Kind::name) && !scanner.at("WARP_SZ")) {
    term.name = scanner.next().text;
    if (scanner.at(Lexeme::Kind::dotted)) term.component = scanner.next().text;
    if (!scanner.at("+") && !scanner.at("-")) return term;
  }
  term.literal = scanner.literal();
  return term;
}

void read_arguments(Scanner& scanner, Statement& statement) {
  if (scanner.accept(";")) return;
  do {
    statement.arguments.push_back(read_argument(scanner, statement));
  } while (scanner.accept(","));
  scanner.expect(";");
}

}  // namespace gpucore::ptx
