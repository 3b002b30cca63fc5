#include "core/ptx/syntax/declaration.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace gpucore::ptx {
namespace {

constexpr uint32_t kLargestAlignment = 1 << 16;
constexpr uint64_t kLargestVariable = uint64_t{1} << 40;

class InitialiserReader {
 public:
  InitialiserReader(Scanner& scanner, Type type, const SymbolTable& symbols, Code& code, VariableImage& image)
      : scanner_(scanner), type_(type), symbols_(symbols), code_(code), image_(image) {}

  void read() {
    size_t open = 0;
    do {
      while (scanner_.accept("{")) ++open;
      if (!scanner_.at("}")) append(read_element());
      while (open != 0 && scanner_.accept("}")) --open;
    } while (open != 0 && scanner_.accept(","));
    if (open != 0) scanner_.unexpected("'}'");
  }

 private:
  void append(uint64_t bits) {
    const size_t offset = image_.bytes.size();
    image_.bytes.resize(offset + size_of(type_));
    std::memcpy(&image_.bytes[offset], &bits, size_of(type_));
  }

  uint64_t read_element() {
    if (scanner_.at(Lexeme::Kind::name)) return read_address(0);
    const Literal literal = scanner_.literal();
    if (!scanner_.accept("(")) return literal.as(type_);
    // "0xFF00(address)" picks one byte of an address, for a packed structure.
    if (literal.bits == 0) scanner_.unexpected("a mask that is not zero");
    const auto shift = static_cast<uint32_t>(std::countr_zero(literal.bits));
    const uint64_t bits =
        scanner_.at(Lexeme::Kind::name) ? read_address(shift) : scanner_.literal().bits >> shift;
    scanner_.expect(")");
    return bits;
  }

  uint64_t read_address(uint32_t shift) {
    const bool generic = scanner_.accept("generic");
    if (generic) scanner_.expect("(");
    const uint32_t line = scanner_.peek().line;
    const std::string_view name = scanner_.expect(Lexeme::Kind::name, "a name");
    if (generic) scanner_.expect(")");
    const uint64_t addend = scanner_.at("+") || scanner_.at("-") ? scanner_.literal().bits : 0;

    const auto found = symbols_.find(name);
    if (found == symbols_.end()) malformed_at(line, name, " is not declared");
    const Symbol& symbol = found->second;
    if (symbol.kind == Symbol::Kind::function) {
      code_.functions[symbol.value].address_taken = true;
      return (function_address(symbol.value) + addend) >> shift;
    }
    if (symbol.kind != Symbol::Kind::global) malformed_at(line, name, " has no address in global memory");
    image_.relocations.push_back({image_.bytes.size(), size_of(type_), shift, symbol.value, addend});
    return 0;
  }

  Scanner& scanner_;
  Type type_;
  const SymbolTable& symbols_;
  Code& code_;
  VariableImage& image_;
};

}  // namespace

DeclaredType read_element_type(Scanner& scanner) {
  DeclaredType element;
  std::optional<Type> type;
  uint32_t lanes = 1;
  bool of_pointee = false;  // After .ptr come the space and alignment of what the parameter points to.
  while (scanner.at(Lexeme::Kind::dotted)) {
    const Lexeme word = scanner.next();
    if (word.text == ".align") {
      const uint32_t alignment = scanner.count("an alignment", kLargestAlignment);
      if (!std::has_single_bit(alignment)) malformed_at(word.line, "an alignment must be a power of two");
      if (!of_pointee) element.alignment = alignment;
    } else if (word.text == ".attribute") {
      scanner.expect("(");
      scanner.expect(".managed");
      scanner.expect(")");
    } else if (word.text == ".v2" || word.text == ".v4") {
      lanes = word.text == ".v2" ? 2 : 4;
    } else if (word.text == ".ptr") {
      of_pointee = true;
    } else if (const auto named = type_named(word.text.substr(1))) {
      type = named;
    } else if (!of_pointee) {
      element.unknown = word.text;
    }
  }
  if (!type && element.unknown.empty()) scanner.unexpected("a type");
  element.type = type.value_or(Type::b8);
  element.size = lanes * size_of(element.type);
  element.alignment = std::max(element.alignment, element.size);
  return element;
}

Declarator read_declarator(Scanner& scanner, const DeclaredType& element) {
  const uint32_t line = scanner.peek().line;
  const std::string_view name = scanner.expect(Lexeme::Kind::name, "a name");
  uint64_t size = element.size;
  bool open_ended = false;
  while (scanner.accept("[")) {
    if (scanner.at("]")) {
      open_ended = true;
    } else if (__builtin_mul_overflow(size, scanner.literal().bits, &size) || size > kLargestVariable) {
      malformed_at(line, name, " is too large");
    }
    scanner.expect("]");
  }
  return {name, open_ended ? std::nullopt : std::optional(size), line};
}

void read_initialiser(Scanner& scanner, Type type, const SymbolTable& symbols, Code& code,
                      VariableImage& image) {
  InitialiserReader(scanner, type, symbols, code, image).read();
}

}  // namespace gpucore::ptx
