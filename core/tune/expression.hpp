// The small language of rules and constraints: arithmetic, comparisons and logic over named values.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/tune/value.hpp"

namespace gpucore::tune {

// One or more expressions, separated by commas.
class Expressions {
 public:
  Expressions() = default;

  // Refuses bad syntax, a name that is not in `names`, and more than `most` expressions. Every message about
  // them, now or later, begins with `role`.
  Expressions(std::string_view role, std::string_view source, std::span<const std::string> names,
              size_t most);

  size_t size() const noexcept { return roots_.size(); }

  // How many of the leading names must have values.
  size_t names_needed() const noexcept { return names_needed_; }

  // Each takes the names' values, in their order. A count is a whole number that is not negative.
  bool truth(size_t index, std::span<const Value* const> values) const;
  uint64_t count(size_t index, std::span<const Value* const> values) const;

 private:
  class Parser;

  struct Node {
    enum class Kind : uint8_t { constant, name, operation, chain, choice, either, both, floor, magnitude };

    Kind kind = Kind::constant;
    Operator operation = Operator::add;
    uint32_t operands[3] = {};  // Other nodes; for a name, its index.
    Value constant;
  };

  Value evaluate(uint32_t node, std::span<const Value* const> values) const;
  bool holds(const Node& link, const Value& left, std::span<const Value* const> values) const;

  std::string label_;
  std::vector<Node> nodes_;
  std::vector<uint32_t> roots_;
  size_t names_needed_ = 0;
};

// Whether expressions could name it: an identifier that is none of their keywords.
bool is_free_name(std::string_view name);

// The length of the run of letters, digits and underscores that `source` begins with.
size_t word_length(std::string_view source);

}  // namespace gpucore::tune
