// Reads the declarations of variables and parameters, and their initial values.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/ptx/lower/draft.hpp"
#include "core/ptx/syntax/scanner.hpp"

namespace gpucore::ptx {

// What follows the state space: ".align 8 .v2 .f32".
struct DeclaredType {
  Type type = Type::b8;
  uint32_t size = 1;
  uint32_t alignment = 1;
  std::string_view unknown;  // A word such as ".texref" that puts it beyond the interpreter.
};

// A name and its dimensions: "tile[32][33]".
struct Declarator {
  std::string_view name;
  std::optional<uint64_t> size;  // In bytes; none for "name[]".
  uint32_t line = 0;
};

DeclaredType read_element_type(Scanner& scanner);
Declarator read_declarator(Scanner& scanner, const DeclaredType& element);

// Reads what follows the equals sign. `symbols` gives the variables and functions whose addresses it may
// hold.
void read_initialiser(Scanner& scanner, Type type, const SymbolTable& symbols, Code& code,
                      VariableImage& image);

}  // namespace gpucore::ptx
