// A launch's arguments, each checked against the compiled kernel as it is added.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <vector>

#include "core/launch/module.hpp"
#include "core/launch/number.hpp"
#include "core/memory/array_view.hpp"
#include "core/support/error.hpp"
#include "core/support/inline_array.hpp"

namespace gpucore {

// Add one argument for each parameter, in order. The usual launch stays off the heap. The driver evicts this
// code from the cache between launches, so arguments that plainly fit are taken inline, and the add_any_*
// functions, which know all the rules, see only the rest.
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
  Uses uses() const noexcept { return {uses_.data(), next_use_}; }

  // Refuses the next argument: "argument 3 of saxpy(...) is <what came>, but ...".
  template <class... Parts>
  [[noreturn, gnu::cold, gnu::noinline]] void refuse_next(const std::string& what_came,
                                                          const Parts&... why) const {
    refuse(objection_to_next(what_came, text(why...)));
  }
  std::string objection_to_next(const std::string& what_came, const std::string& why) const;

 private:
  [[noreturn, gnu::cold]] static void refuse_count(const Kernel& kernel, uint64_t count);
  static size_t checked_count(const Kernel& kernel, uint64_t count) {
    if (count != kernel.signature().parameters.size()) refuse_count(kernel, count);
    return count;
  }

  const Parameter& next() const noexcept { return *next_; }
  bool next_is_scalar() const noexcept { return next_->form == Parameter::Form::value && next_->lanes == 1; }
  std::byte* place() noexcept { return bytes_.data() + next_->offset; }

  void add_any_number(const Number& number);
  void add_any_value(ElementType type, const void* bytes);
  void add_any_buffer(Buffer& buffer, uint64_t offset, ElementType type, bool read_only);
  void finish_argument() noexcept {
    *next_pointer_++ = place();
    ++next_;
  }
  void finish_buffer(Buffer& buffer, uint64_t address) noexcept {
    *next_use_++ = &buffer;
    std::memcpy(place(), &address, sizeof address);
    finish_argument();
  }
  void hold(std::shared_ptr<Resource> resource);

  // The reason why memory of this kind cannot be the next argument, or null.
  const char* objection_to_memory(uint64_t address, ElementType type, bool read_only) const noexcept;
  uint64_t hold_host_array(const ArrayView& array, bool& read_only);
  void pack_strided(const ArrayView& array, uint64_t address);

  Kernel& kernel_;
  const Parameter* next_;
  void** next_pointer_;
  Resource** next_use_;
  std::vector<std::shared_ptr<Resource>> held_;
  InlineArray<void*, kUsualCount> pointers_;
  InlineArray<Resource*, kUsualCount + 1> uses_;
  InlineArray<std::byte, 512> bytes_;
};

inline Arguments::Arguments(Kernel& kernel, uint64_t count)
    : kernel_(kernel),
      next_(kernel.signature().parameters.data()),
      pointers_(checked_count(kernel, count)),
      uses_(count + 1),
      bytes_(kernel.argument_bytes()) {
  next_pointer_ = pointers_.data();
  next_use_ = uses_.data();
  *next_use_++ = &kernel.module();
}

[[gnu::always_inline]] inline void Arguments::add_number(const Number& number) {
  if (next_is_scalar() && number.write_usual(next_->type, place())) [[likely]]
    return finish_argument();
  add_any_number(Number(number));  // A copy, so that the usual case can keep the original in registers.
}

[[gnu::always_inline]] inline void Arguments::add_value(ElementType type, const void* bytes) {
  if (next_is_scalar() && type == ElementType{ElementKind::floating, 0, sizeof(double)} &&
      next_->type == ElementType{ElementKind::floating, 0, sizeof(float)}) {
    double real = 0;
    std::memcpy(&real, bytes, sizeof real);
    return add_number(Number::from_real(real));
  }
  if (!next_is_scalar() || type != next_->type || (type.size != 4 && type.size != 8))
    return add_any_value(type, bytes);
  if (type.size == 4) {
    std::memcpy(place(), bytes, 4);
  } else {
    std::memcpy(place(), bytes, 8);
  }
  finish_argument();
}

[[gnu::always_inline]] inline void Arguments::add_buffer(Buffer& buffer, uint64_t offset, ElementType type,
                                                         bool read_only) {
  const uint64_t address = buffer.address() + offset;
  if (next_->form == Parameter::Form::pointer && (type == next_->type || type.kind == ElementKind::untyped) &&
      offset <= buffer.size() && (address & (next_->type_alignment - 1)) == 0 && !read_only &&
      !buffer.is_read_only() && &buffer.device() == &kernel_.device()) [[likely]] {
    return finish_buffer(buffer, address);
  }
  add_any_buffer(buffer, offset, type, read_only);
}

}  // namespace gpucore
