// From the symbols of an image back to the names that people wrote.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpucore {

// "blas::scale<float, 4>(float*, int)", taken apart.
struct DeclaredName {
  std::string name;
  std::optional<std::string> parameters;  // Without their parentheses.

  static DeclaredName parse(std::string_view declaration);

  // A symbol that is not mangled, or that cannot be demangled, is its own name.
  static DeclaredName of_symbol(const std::string& symbol);
};

// How well what a user asked for fits a name, whatever the spacing of either.
enum class NameFit { none, shortened, exact };
NameFit name_fit(std::string_view asked, std::string_view name);

// Whether two lists spell the same types, wherever each puts its `const`.
bool same_parameters(std::string_view some, std::string_view others);

}  // namespace gpucore
