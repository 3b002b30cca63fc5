// What both caches hold.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/compile/cache/host_conditions.hpp"
#include "core/compile/program.hpp"
#include "core/compile/source/source_tree.hpp"

namespace gpucore {

inline constexpr SealedFormat kCacheEntryFormat{.magic = "\x89GPUK\r\n\x1A", .version = 4};

struct CacheEntry {
  // All that is known before compiling, in full: a digest only finds an entry, and never vouches for it.
  std::string key;

  // Headers that macros named, by the number of the file, and the key once those were followed too. Usually
  // both are empty.
  std::vector<std::pair<uint32_t, ComputedInclude>> computed_includes;
  std::string extended_key;

  HostConditions conditions;

  std::shared_ptr<const Program> program;

  // Whether the key is all that there is to check.
  bool is_unconditional() const { return computed_includes.empty() && conditions.toolchain.empty(); }

  uint64_t size_in_memory() const;

  std::string to_bytes() const;

  // Throws on any damage.
  static CacheEntry from_bytes(std::string_view bytes);
};

}  // namespace gpucore
