#include "core/cpu/driver_traits.hpp"

#include <algorithm>
#include <vector>

#include "core/driver/result.hpp"
#include "core/support/digits.hpp"
#include "core/support/error.hpp"

namespace gpucore::cpu {
namespace {

struct TraitWord {
  std::string_view word;
  bool DriverTraits::*trait;
};

constexpr TraitWord kTraitWords[] = {
    {"no-pools", &DriverTraits::no_pools},
    {"no-virtual-memory", &DriverTraits::no_virtual_memory},
    {"no-registration", &DriverTraits::no_registration},
    {"no-cooperative", &DriverTraits::no_cooperative_launch},
    {"no-managed", &DriverTraits::no_managed_memory},
    {"no-migration", &DriverTraits::no_migration},
    {"low-free", &DriverTraits::understates_free_memory},
    {"overheads", &DriverTraits::has_overheads},
    {"stalls", &DriverTraits::stalls},
    {"hidden-accesses", &DriverTraits::hides_accesses},
};

// -1 unless all of the text is a number.
int number_in(std::string_view digits) { return whole_text_as<int>(digits).value_or(-1); }

bool add_trait(DriverTraits& traits, std::string_view word) {
  if (const size_t dot = word.find('.'); dot != word.npos) {
    const int major = number_in(word.substr(0, dot));
    const int minor = number_in(word.substr(dot + 1));
    if (major < 12 || major > 99 || minor < 0 || minor > 99) return false;
    traits.version = 1000 * major + 10 * minor;
    return true;
  }
  if (constexpr std::string_view kFault = "fault="; word.starts_with(kFault)) {
    traits.fault_code = cu::Result{number_in(word.substr(kFault.size()))};
    return cu::is_fault(*traits.fault_code);
  }
  for (const TraitWord& known : kTraitWords) {
    if (word == known.word) return traits.*known.trait = true;
  }
  return false;
}

}  // namespace

DriverTraits DriverTraits::parse(std::string_view list) {
  DriverTraits traits;
  while (!list.empty()) {
    const std::string_view word = list.substr(0, list.find_first_of(", "));
    list.remove_prefix(std::min(word.size() + 1, list.size()));
    if (word.empty() || add_trait(traits, word)) continue;
    std::vector<std::string_view> words;
    for (const TraitWord& known : kTraitWords) words.push_back(known.word);
    refuse("GPUCORE_CPU_DRIVER holds \"", word, "\"; it can list a CUDA version from 12.0 on, ", join(words),
           ", and fault=N with the code of an error that ends a context");
  }
  return traits;
}

bool DriverTraits::lacks(cu::DeviceAttribute attribute) const noexcept {
  switch (attribute) {
    case cu::DeviceAttribute::memory_pools_supported:
      return no_pools;
    case cu::DeviceAttribute::virtual_memory_management_supported:
    case cu::DeviceAttribute::handle_type_posix_file_descriptor_supported:
      return no_virtual_memory;
    case cu::DeviceAttribute::host_register_supported:
    case cu::DeviceAttribute::read_only_host_register_supported:
      return no_registration;
    case cu::DeviceAttribute::cooperative_launch:
      return no_cooperative_launch;
    case cu::DeviceAttribute::managed_memory:
      return no_managed_memory;
    case cu::DeviceAttribute::concurrent_managed_access:
      return no_managed_memory || no_migration;
    default:
      return false;
  }
}

}  // namespace gpucore::cpu
