#include "core/ptx/syntax/body.hpp"

#include <cstdlib>
#include <string>

namespace gpucore::ptx {
namespace {

SourcePosition read_position(Scanner& scanner) {
  return {scanner.count("a file's number"), scanner.count("a line"), scanner.count("a column")};
}

SourceMark read_source_mark(Scanner& scanner) {
  SourceMark mark{read_position(scanner)};
  if (!scanner.accept(",")) return mark;
  scanner.expect("function_name");
  read_term(scanner);
  scanner.expect(",");
  scanner.expect("inlined_at");
  mark.inlined_at = read_position(scanner);
  return mark;
}

BodyItem read_pragma(Scanner& scanner) {
  constexpr std::string_view kUsedBytes = "\"used_bytes_mask ";
  const std::string_view pragma = scanner.peek().text;
  scanner.skip_statement();
  if (!pragma.starts_with(kUsedBytes)) return {};
  const std::string mask(pragma.substr(kUsedBytes.size()));
  return UsedBytes{static_cast<uint32_t>(std::strtoul(mask.c_str(), nullptr, 0))};
}

BodyItem read_labelled(Scanner& scanner, std::string_view name) {
  if (scanner.accept(".callprototype") || scanner.accept(".calltargets")) {
    scanner.skip_statement();
    return {};
  }
  if (!scanner.accept(".branchtargets")) return Label{name};
  BranchTable table{name};
  do {
    table.labels.push_back(scanner.expect(Lexeme::Kind::name, "a label"));
  } while (scanner.accept(","));
  scanner.expect(";");
  return table;
}

}  // namespace

BodyItem read_body_item(Scanner& scanner) {
  if (scanner.at("{") || scanner.at("}")) return Brace{scanner.next().text == "{"};
  if (scanner.accept(";")) return {};
  if (scanner.accept(".loc")) return read_source_mark(scanner);
  if (scanner.accept(".pragma")) return read_pragma(scanner);
  const bool external = scanner.accept(".extern");
  for (const std::string_view space : {".reg", ".local", ".param", ".shared", ".global", ".const"}) {
    if (scanner.at(space)) return read_declaration(scanner, external);
  }

  Statement statement{.line = scanner.peek().line};
  if (scanner.accept("@")) {
    Term& guard = statement.guard.emplace();
    guard.negated = scanner.accept("!");
    guard.name = scanner.expect(Lexeme::Kind::name, "a predicate");
  }
  statement.opcode = scanner.expect(Lexeme::Kind::name, "an instruction");
  if (!statement.guard && scanner.accept(":")) return read_labelled(scanner, statement.opcode);
  while (scanner.at(Lexeme::Kind::dotted)) statement.modifiers.push_back(scanner.next().text.substr(1));
  return statement;
}

}  // namespace gpucore::ptx
