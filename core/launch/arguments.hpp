// A launch's arguments, each checked against the compiled kernel as it is added.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/launch/module.hpp"
#include "core/launch/number.hpp"
#include "core/memory/array_view.hpp"
#include "core/support/error.hpp"
#include "core/support/inline_array.hpp"

namespace gpucore {

// Add one argument for each parameter, in order. The usual launch stays off the heap.
class Arguments {
 public:
  static constexpr size_t kUsualCount = 12;

  // Refuses a `count` that is not the kernel's. The caller keeps the kernel alive.
  Arguments(Kernel& kernel, uint64_t count);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  void add_number(const Number& number);
  // A scalar of explicit width, a struct, or untyped bytes.
  void add_value(ElementType type, const void* bytes);
  // The caller keeps the buffer alive.
  void add_buffer(Buffer& buffer, uint64_t offset, ElementType type, bool read_only);
  void add_array(const ArrayView& array);
  void add_address(uint64_t address);

  Kernel& kernel() const noexcept { return kernel_; }
  void** pointers() noexcept { return pointers_.data(); }
  // The module, and the memory that the arguments name.
  Uses uses() const noexcept { return {uses_.data(), use_count_}; }

  // Refuses the next argument: "argument 3 of saxpy(...) is <what came>, but ...".
  template <class... Parts>
  [[noreturn, gnu::cold, gnu::noinline]] void refuse_next(const std::string& what_came,
                                                          const Parts&... why) const {
    refuse(objection_to_next(what_came, text(why...)));
  }
  std::string objection_to_next(const std::string& what_came, const std::string& why) const;

 private:
  const Parameter& next() const noexcept { return kernel_.signature().parameters[added_]; }
  std::byte* place() noexcept { return bytes_.data() + next().offset; }
  [[gnu::cold]] void add_awkward_number(const Number& number);
  void finish_argument() noexcept;
  void hold(std::shared_ptr<Resource> resource);

  // The reason why memory of this kind cannot be the next argument, or null.
  const char* objection_to_memory(uint64_t address, ElementType type, bool read_only) const noexcept;
  uint64_t hold_host_array(const ArrayView& array, bool& read_only);
  void pack_strided(const ArrayView& array, uint64_t address);

  Kernel& kernel_;
  size_t added_ = 0;
  size_t use_count_ = 0;
  InlineArray<std::byte, 512> bytes_;
  InlineArray<void*, kUsualCount> pointers_;
  InlineArray<Resource*, kUsualCount + 1> uses_;
  std::vector<std::shared_ptr<Resource>> held_;
};

}  // namespace gpucore
