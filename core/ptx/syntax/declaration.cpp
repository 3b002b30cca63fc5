#include "core/ptx/syntax/declaration.hpp"

#include <algorithm>
#include <bit>

namespace gpucore::ptx {
namespace {

constexpr uint32_t kLargestAlignment = 1 << 16;
constexpr uint64_t kLargestVariable = uint64_t{1} << 40;

// Of the types that are not among `Type`; 0 for any other word.
uint32_t opaque_size(std::string_view word) {
  if (word == ".b128") return 16;
  return word == ".texref" || word == ".samplerref" || word == ".surfref" ? 8 : 0;
}

// Steps over one lexeme, or over all that it encloses if it opens a bracket.
void skip_enclosed(Scanner& scanner) {
  size_t open = 0;
  do {
    if (scanner.at(Lexeme::Kind::end)) scanner.unexpected("';'");
    if (scanner.at("{") || scanner.at("(")) ++open;
    if ((scanner.at("}") || scanner.at(")")) && open-- == 0) scanner.unexpected("';'");
    scanner.next();
  } while (open != 0);
}

InitialValue read_address(Scanner& scanner, uint32_t shift) {
  InitialValue address{.shift = shift, .line = scanner.peek().line};
  const bool generic = scanner.accept("generic");
  if (generic) scanner.expect("(");
  address.symbol = scanner.expect(Lexeme::Kind::name, "a name");
  if (generic) scanner.expect(")");
  if (scanner.at("+") || scanner.at("-")) address.literal = scanner.literal();
  return address;
}

InitialValue read_initial_value(Scanner& scanner) {
  if (scanner.at(Lexeme::Kind::name)) return read_address(scanner, 0);
  const Literal literal = scanner.literal();
  if (!scanner.accept("(")) return {literal};
  // "0xFF00(address)" picks one byte of an address, for a packed structure.
  if (literal.bits == 0) scanner.unexpected("a mask that is not zero");
  const auto shift = static_cast<uint32_t>(std::countr_zero(literal.bits));
  const InitialValue value = scanner.at(Lexeme::Kind::name)
                                 ? read_address(scanner, shift)
                                 : InitialValue{{Type::b64, scanner.literal().bits >> shift}};
  scanner.expect(")");
  return value;
}

}  // namespace

std::string_view skip_attribute(Scanner& scanner) {
  if (!scanner.accept(".attribute")) return {};
  Scanner inside = scanner;
  inside.expect("(");
  skip_enclosed(scanner);
  return inside.peek().text;
}

DeclaredType read_declared_type(Scanner& scanner) {
  DeclaredType declared;
  uint32_t scalar_size = 0;
  uint32_t lanes = 1;
  bool of_pointee = false;  // After .ptr come the space and alignment of what the parameter points to.
  while (scanner.at(Lexeme::Kind::dotted)) {
    if (const std::string_view attribute = skip_attribute(scanner); !attribute.empty()) {
      if (attribute != ".managed") declared.unknown = attribute;
      continue;
    }
    const Lexeme word = scanner.next();
    if (word.text == ".align") {
      const uint32_t alignment = scanner.count("an alignment", kLargestAlignment);
      if (!std::has_single_bit(alignment)) malformed_at(word.line, "an alignment must be a power of two");
      if (!of_pointee) declared.alignment = alignment;
    } else if (word.text == ".v2" || word.text == ".v4" || word.text == ".v8") {
      lanes = static_cast<uint32_t>(word.text[2] - '0');
    } else if (word.text == ".ptr") {
      of_pointee = true;
    } else if (const auto named = type_named(word.text.substr(1))) {
      declared.type = *named;
      scalar_size = size_of(*named);
    } else if (!of_pointee) {
      declared.unknown = word.text;
      scalar_size = std::max(scalar_size, opaque_size(word.text));
    }
  }
  if (scalar_size == 0 && declared.unknown.empty()) scanner.unexpected("a type");
  declared.size = lanes * scalar_size;
  declared.alignment = std::max(declared.alignment, declared.size);
  return declared;
}

Declarator read_declarator(Scanner& scanner, const DeclaredType& type) {
  Declarator declarator{.line = scanner.peek().line};
  declarator.name = scanner.expect(Lexeme::Kind::name, "a name");
  uint64_t size = type.size;
  bool open_ended = false;
  while (scanner.accept("[")) {
    if (scanner.at("]")) {
      open_ended = true;
    } else if (__builtin_mul_overflow(size, scanner.literal().bits, &size) || size > kLargestVariable) {
      malformed_at(declarator.line, declarator.name, " is too large");
    }
    scanner.expect("]");
  }
  if (!open_ended) declarator.size = size;
  return declarator;
}

Declaration read_declaration(Scanner& scanner, bool external) {
  Declaration declaration{
      .space = scanner.next().text, .external = external, .type = read_declared_type(scanner)};
  do {
    Declarator& declarator = declaration.declarators.emplace_back(read_declarator(scanner, declaration.type));
    if (scanner.accept("<")) {
      declarator.count = scanner.count("a count of names");
      scanner.expect(">");
    } else if (scanner.accept("=")) {
      declarator.initialiser = scanner;
      while (!scanner.at(",") && !scanner.at(";")) skip_enclosed(scanner);
    }
  } while (scanner.accept(","));
  scanner.expect(";");
  return declaration;
}

void read_initialiser(Scanner scanner, FunctionRef<void(const InitialValue&)> receive) {
  size_t open = 0;
  do {
    while (scanner.accept("{")) ++open;
    if (!scanner.at("}")) receive(read_initial_value(scanner));
    while (open != 0 && scanner.accept("}")) --open;
  } while (open != 0 && scanner.accept(","));
  if (open != 0) scanner.unexpected("'}'");
  if (!scanner.at(",")) scanner.expect(";");
}

}  // namespace gpucore::ptx
