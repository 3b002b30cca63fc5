// Reads a function's body, one item at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "core/ptx/syntax/declaration.hpp"
#include "core/ptx/syntax/statement.hpp"

namespace gpucore::ptx {

struct Brace {
  bool opens;
};

struct Label {
  std::string_view name;
};

struct BranchTable {
  std::string_view name;
  std::vector<std::string_view> labels;
};

struct SourcePosition {
  uint32_t file;
  uint32_t line;
  uint32_t column;

  bool operator<(const SourcePosition& other) const {
    return std::tie(file, line, column) < std::tie(other.file, other.line, other.column);
  }
};

// A .loc directive: where the statements after it come from.
struct SourceMark {
  SourcePosition position;
  std::optional<SourcePosition> inlined_at;
};

// A used_bytes_mask pragma: a bit for each byte of the next load that the source asked for.
struct UsedBytes {
  uint32_t mask;
};

// Other pragmas, and what declares the possible targets of a call, are read as the monostate.
using BodyItem =
    std::variant<std::monostate, Statement, Brace, Label, BranchTable, Declaration, SourceMark, UsedBytes>;

// A statement is read only up to its operands, as some opcodes have a grammar of their own for those. A
// client that knows the opcode goes on with read_arguments.
BodyItem read_body_item(Scanner& scanner);

}  // namespace gpucore::ptx
