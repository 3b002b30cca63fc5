#include "core/ptx/lower/module.hpp"

#include <utility>

#include "core/ptx/lower/function.hpp"
#include "core/ptx/lower/link.hpp"
#include "core/ptx/lower/variables.hpp"

namespace gpucore::ptx {
namespace {

// Adds each kind of item to the module.
struct ItemLowering {
  void operator()(std::monostate /*nothing*/) const {}
  void operator()(const FunctionHead& head) const { lower_function(head, scanner, module); }
  void operator()(const Declaration& declaration) const { declare_variables(declaration, module, nullptr); }
  void operator()(const SourceFileName& file) const { module.code.files[file.number] = file.path; }

  void operator()(const FunctionAlias& alias) const {
    const uint32_t line = alias.name.line;
    const uint32_t original = module.declare_function(alias.original, line);
    const uint32_t index = module.declare_function(alias.name.text, line);
    FunctionCode copy = module.code.functions[original];
    FunctionCode& function = module.code.functions[index];
    if (function.defined || copy.is_kernel)
      malformed_at(line, alias.name.text, " cannot be an alias of ", alias.original);
    copy.address_taken = function.address_taken;
    function = std::move(copy);
  }

  void operator()(const StrayLexeme& stray) const {
    malformed_at(stray.lexeme.line, "expected a kernel, a function or a variable, but found '",
                 stray.lexeme.text.substr(0, 80), '\'');
  }

  Scanner& scanner;
  ModuleDraft& module;
};

}  // namespace

Code lower_module(std::string_view source, const LoweringOptions& options) {
  Scanner scanner(source);
  const ModuleHeader header = read_module_header(scanner);
  if (header.address_bits != 64) scanner.unexpected("'.address_size 64'");
  Code code{.target = header.target};
  ModuleDraft module(code, options);
  while (!scanner.at(Lexeme::Kind::end)) std::visit(ItemLowering{scanner, module}, read_module_item(scanner));
  link_kernels(code);
  return code;
}

}  // namespace gpucore::ptx
