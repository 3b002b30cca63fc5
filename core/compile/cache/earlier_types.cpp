#include "core/compile/cache/earlier_types.hpp"

#include <algorithm>

#include "core/compile/source/kernel_bodies.hpp"
#include "core/compile/source/preamble.hpp"

namespace gpucore {
namespace {

// What is declared within a function may change with an edit there: a static variable, or the type for which
// a kernel is instantiated, as in `child<parent()::Job>`.
bool has_lasting_types(const Program& program) {
  const auto is_lasting = [](const KernelSignature& kernel) {
    return kernel.name.find('(') == std::string::npos && !kernel.is_typed_by_symbol &&
           std::ranges::count(kernel.parameters, nullptr, &Parameter::declared) == 0;
  };
  return std::ranges::all_of(program.kernels, is_lasting) &&
         std::ranges::none_of(program.variables, [](const Variable& variable) {
           return variable.declared == nullptr || variable.symbol.find("_ZZ") != std::string::npos;
         });
}

}  // namespace

EarlierTypes::EarlierTypes(DiskCache* cache, const SourceTree& tree, std::string_view setup) : cache_(cache) {
  if (cache == nullptr || !preamble_of(tree).value_or(Preamble()).is_costly) return;
  ByteWriter key;
  key.string("types");
  key.string(setup);
  key.string(without_bodies_of("__global__", tree.units()[0].text));
  for (size_t unit = 1; unit < tree.units().size(); ++unit)
    key.string(Digest(tree.units()[unit].text).view());
  tree.write_key_of_installed(key);
  key_ = key.take();
  if (const auto entry = cache->find(key_)) earlier_ = entry->program;
}

bool EarlierTypes::give_to(Program& program) const {
  const auto is_same_variable = [](const Variable& a, const Variable& b) {
    return a.symbol == b.symbol && a.size == b.size;
  };
  if (!exist() || !std::ranges::equal(program.kernels, earlier_->kernels, is_same_kernel) ||
      !std::ranges::equal(program.variables, earlier_->variables, is_same_variable))
    return false;
  for (size_t index = 0; index < program.kernels.size(); ++index)
    program.kernels[index].parameters = earlier_->kernels[index].parameters;
  program.variables = earlier_->variables;
  program.types = earlier_->types;
  program.knowledge = earlier_->knowledge;
  return true;
}

void EarlierTypes::keep_those_of(const Program& program) const {
  if (!key_.empty() && has_lasting_types(program))
    cache_->store({.key = key_, .program = std::make_shared<const Program>(program)});
}

}  // namespace gpucore
