// The declarations of variables, registers and parameters, and their initial values.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/ptx/syntax/scanner.hpp"
#include "core/support/function_ref.hpp"

namespace gpucore::ptx {

// What follows the state space: ".align 8 .v2 .f32".
struct DeclaredType {
  Type type = Type::b8;
  uint32_t size = 1;
  uint32_t alignment = 1;
  std::string_view unknown;  // A word such as ".texref", for which `type` cannot stand.
};

// A name and what follows it: "tile[32][33]", "%r<8>" or "count = 1".
struct Declarator {
  std::string_view name;
  uint32_t line = 0;
  std::optional<uint64_t> size;        // In bytes; none for "name[]".
  std::optional<uint32_t> count;       // It declares the names from name0 on.
  std::optional<Scanner> initialiser;  // Just past the equals sign.
};

struct Declaration {
  std::string_view space;  // With its dot.
  bool external = false;
  DeclaredType type;
  std::vector<Declarator> declarators;
};

// One element of an initialiser: a literal, or the address of `symbol` plus the literal.
struct InitialValue {
  Literal literal;
  std::string_view symbol;
  uint32_t shift = 0;  // The address is shifted right by this many bits.
  uint32_t line = 0;
};

DeclaredType read_declared_type(Scanner& scanner);
Declarator read_declarator(Scanner& scanner, const DeclaredType& type);

// Reads from the state space to after the semicolon. It steps over initialisers, which may be megabytes long.
Declaration read_declaration(Scanner& scanner, bool external);
void read_initialiser(Scanner scanner, FunctionRef<void(const InitialValue&)> receive);

// Steps over ".attribute(...)", if that is next. Returns its first word, or nothing.
std::string_view skip_attribute(Scanner& scanner);

}  // namespace gpucore::ptx
