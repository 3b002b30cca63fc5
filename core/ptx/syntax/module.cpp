#include "core/ptx/syntax/module.hpp"

#include <charconv>

#include "core/support/arithmetic.hpp"

namespace gpucore::ptx {
namespace {

TargetArchitecture architecture_named(std::string_view digits) {
  TargetArchitecture target;
  const char* const end = digits.data() + digits.size();
  const char* const rest = std::from_chars(digits.data(), end, target.number).ptr;
  if (rest != end) target.variant = *rest;
  return target;
}

std::vector<ParameterDeclaration> read_parameters(Scanner& scanner) {
  std::vector<ParameterDeclaration> parameters;
  if (!scanner.accept("(") || scanner.accept(")")) return parameters;
  uint64_t end = 0;
  do {
    ParameterDeclaration& parameter = parameters.emplace_back();
    parameter.in_register = scanner.accept(".reg");
    if (!parameter.in_register) scanner.expect(".param");
    parameter.type = read_declared_type(scanner);
    parameter.declarator = read_declarator(scanner, parameter.type);
    parameter.offset = round_up(end, parameter.type.alignment);
    end = parameter.offset + parameter.size();
  } while (scanner.accept(","));
  scanner.expect(")");
  return parameters;
}

TuningDirective read_tuning_directive(Scanner& scanner) {
  TuningDirective directive{scanner.next()};
  for (uint32_t& value : directive.values) {
    if (!scanner.at(Lexeme::Kind::number)) break;
    value = scanner.count("a count", 1 << 20);
    if (!scanner.accept(",")) break;
  }
  while (scanner.at(Lexeme::Kind::string) || scanner.at(",")) scanner.next();
  return directive;
}

FunctionHead read_function_head(Scanner& scanner) {
  FunctionHead head{.is_kernel = scanner.next().text == ".entry"};
  skip_attribute(scanner);
  if (!head.is_kernel) head.results = read_parameters(scanner);
  head.name = scanner.peek();
  scanner.expect(Lexeme::Kind::name, "a function's name");
  head.parameters = read_parameters(scanner);
  while (scanner.at(Lexeme::Kind::dotted)) {
    if (scanner.accept(".pragma")) {
      scanner.skip_statement();
    } else {
      head.directives.push_back(read_tuning_directive(scanner));
    }
  }
  head.has_body = !scanner.accept(";");
  if (head.has_body) scanner.expect("{");
  return head;
}

FunctionAlias read_alias(Scanner& scanner) {
  FunctionAlias alias{scanner.peek()};
  scanner.expect(Lexeme::Kind::name, "a function");
  scanner.expect(",");
  alias.original = scanner.expect(Lexeme::Kind::name, "a function");
  scanner.expect(";");
  return alias;
}

SourceFileName read_file_name(Scanner& scanner) {
  const uint32_t number = scanner.count("a file's number");
  const std::string_view quoted = scanner.expect(Lexeme::Kind::string, "a file's name");
  while (scanner.accept(",")) scanner.number();
  return {number, quoted.substr(1, quoted.size() - 2)};
}

// Whatever it belongs to must still be whole: its braces match, and it does not run into the text's end.
StrayLexeme read_stray_lexeme(Scanner& scanner) {
  if (scanner.at("}")) scanner.unexpected("a kernel, a function or a variable");
  const Lexeme lexeme = scanner.next();
  if (lexeme.text == "{") {
    scanner.skip_block();
  } else if (lexeme.text != ";" && scanner.at(Lexeme::Kind::end)) {
    scanner.unexpected("';'");
  }
  return {lexeme};
}

}  // namespace

void append_text(std::string& out, TargetArchitecture target) {
  out += std::to_string(target.number);
  if (target.variant != '\0') out += target.variant;
}

bool begins_as_module(std::string_view source) {
  try {
    return Scanner(source).at(".version");
  } catch (const Error&) {
    return false;
  }
}

ModuleHeader read_module_header(Scanner& scanner) {
  ModuleHeader header;
  scanner.expect(".version");
  scanner.number();
  scanner.expect(".target");
  do {
    const std::string_view name = scanner.expect(Lexeme::Kind::name, "a target such as sm_80");
    if (name.starts_with("sm_")) header.target = architecture_named(name.substr(3));
  } while (scanner.accept(","));
  if (scanner.accept(".address_size")) header.address_bits = scanner.count("an address's size", 64);
  return header;
}

ModuleItem read_module_item(Scanner& scanner) {
  if (scanner.accept(".file")) return read_file_name(scanner);
  if (scanner.accept(".alias")) return read_alias(scanner);
  if (scanner.accept(".pragma")) {
    scanner.skip_statement();
    return {};
  }
  if (scanner.accept(".section")) {
    while (scanner.at(Lexeme::Kind::dotted)) scanner.next();
    scanner.expect("{");
    scanner.skip_block();
    return {};
  }
  const bool external = scanner.accept(".extern");
  if (scanner.at(".visible") || scanner.at(".weak") || scanner.at(".common")) scanner.next();
  if (scanner.at(".entry") || scanner.at(".func")) return read_function_head(scanner);
  if (scanner.at(".global") || scanner.at(".const") || scanner.at(".shared"))
    return read_declaration(scanner, external);
  return read_stray_lexeme(scanner);
}

}  // namespace gpucore::ptx
