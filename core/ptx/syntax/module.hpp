// Reads a module's top level, one item at a time. Nothing here gives a name a meaning or knows what can be
// run, so the compiler lists the kernels of any PTX with it, and the interpreter lowers those that it can.
//
// A client reads the header, and then items until the text ends. After a function that has a body it either
// reads that (body.hpp) or steps over it with Scanner::skip_block. All views point into the text.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "core/ptx/syntax/declaration.hpp"

namespace gpucore::ptx {

// "sm_90a" is {90, 'a'}.
struct TargetArchitecture {
  uint32_t number = 0;  // 0 if the module names none.
  char variant = '\0';

  bool operator==(const TargetArchitecture&) const = default;
};

// Writes "90a".
void append_text(std::string& out, TargetArchitecture target);

struct ModuleHeader {
  TargetArchitecture target;
  uint32_t address_bits = 32;
};

struct ParameterDeclaration {
  bool in_register = false;
  DeclaredType type;
  Declarator declarator;
  uint64_t offset = 0;  // Where the list is packed into one block, as a kernel's is.

  uint64_t size() const { return declarator.size.value_or(0); }
};

// Such as ".maxntid 64, 2".
struct TuningDirective {
  Lexeme name;
  std::array<uint32_t, 3> values{1, 1, 1};
};

struct FunctionHead {
  bool is_kernel = false;
  Lexeme name;
  std::vector<ParameterDeclaration> results;
  std::vector<ParameterDeclaration> parameters;
  std::vector<TuningDirective> directives;
  bool has_body = false;  // Its opening brace has been read.
};

struct FunctionAlias {
  Lexeme name;
  std::string_view original;
};

struct SourceFileName {
  uint32_t number = 0;
  std::string_view path;
};

// A lexeme that begins none of the other items. It may belong to PTX that is newer than this reader.
struct StrayLexeme {
  Lexeme lexeme;
};

// Pragmas and debugging sections are read as the monostate.
using ModuleItem =
    std::variant<std::monostate, FunctionHead, Declaration, FunctionAlias, SourceFileName, StrayLexeme>;

bool begins_as_module(std::string_view source);
ModuleHeader read_module_header(Scanner& scanner);
ModuleItem read_module_item(Scanner& scanner);

}  // namespace gpucore::ptx
