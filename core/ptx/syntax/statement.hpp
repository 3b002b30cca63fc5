// One instruction as it is written, before any name in it has a meaning.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ptx/syntax/scanner.hpp"

namespace gpucore::ptx {

// A literal, or a name with a literal offset.
struct Term {
  std::string_view name;
  std::string_view component;  // The ".x" of "%tid.x".
  Literal literal;
  bool negated = false;
};

struct Argument {
  enum class Shape : uint8_t {
    single,       // a
    pair,         // a|b
    vector,       // {a, b}
    address,      // [a + 4]
    list,         // (a, b)
    coordinates,  // [texture, {x, y}]
  };

  Shape shape = Shape::single;
  std::vector<Term> terms;
};

struct Statement {
  uint32_t line = 0;
  std::optional<Term> guard;
  std::string_view opcode;
  std::vector<std::string_view> modifiers;  // Without their dots.
  std::vector<Argument> arguments;

  // "ld.global.f32"
  std::string mnemonic() const;
};

Term read_term(Scanner& scanner);

// Reads from after the modifiers to after the semicolon.
void read_arguments(Scanner& scanner, Statement& statement);

}  // namespace gpucore::ptx
