// A launch's arguments, each checked against the compiled kernel as it is added.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "core/array/dlpack.hpp"
#include "core/launch/module.hpp"
#include "core/launch/number.hpp"
#include "core/memory/array_view.hpp"
#include "core/memory/host_memory.hpp"
#include "core/support/argument_range.hpp"
#include "core/support/arithmetic.hpp"
#include "core/support/checks.hpp"
#include "core/support/error.hpp"
#include "core/support/inline_array.hpp"

namespace gpucore {

class FootprintQueue;
class TensorMap;

// Add one argument for each parameter, in order. The usual launch stays off the heap. The driver evicts this
// code from the cache between launches, so arguments that plainly fit are taken inline, and the add_any_*
// functions, which know all the rules, see only the rest. The parts of a struct or a table
// are added by the same functions, as the "next" slot then moves into the parameter.
class Arguments {
 public:
  static constexpr size_t kUsualCount = 12;
  // A table of structs may lead to further tables, and a list may hold itself.
  static constexpr uint32_t kMostPartDepth = 64;

  // A call, unlike a launch, refuses every mismatch of types and to write to an expanded array, and takes
  // host tensors on the CPU device.
  enum class Rules : uint8_t { launch, call };

  // Refuses a `count` that is not the kernel's. The caller keeps the kernel alive.
  Arguments(Kernel& kernel, uint64_t count, Rules rules = Rules::launch);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  static size_t checked_count(const Kernel& kernel, uint64_t count) {
    if (count != kernel.signature().parameters.size()) refuse_count(kernel, count);
    return count;
  }

  // Whether the caller asks for the arguments that follow to be refused if they would be misread.
  void set_strict(bool is_strict) noexcept { is_strict_ = is_strict; }

  void add_number(const Number& number);
  // A scalar of explicit width, a struct, or untyped bytes.
  void add_value(ElementType type, const void* bytes);
  // The caller keeps the buffer alive. `size` is that of the part that is meant, or 0 if that is not known.
  void add_buffer(Buffer& buffer, uint64_t offset, uint64_t size, ElementType type, bool read_only);
  void add_array(const ArrayView& array);
  // Adds `size` contiguous bytes if they plainly fit. False says only that add_array must decide. `row` is
  // the length of the last of several axes, else 0.
  bool add_usual_array(Buffer& buffer, uint64_t offset, uint64_t size, int64_t row, ElementType type,
                       bool read_only);
  // Another library's memory, which the caller keeps alive. A `type` with a size stands in for the tensor's.
  void add_tensor(const dlpack::Tensor& tensor, ElementType type, bool read_only);
  void add_address(uint64_t address);
  // The caller keeps the map's buffer alive.
  void add_tensor_map(const TensorMap& map);

  // These make one argument of several. `add_item` adds the item of that index, by one of the add_*
  // functions.
  using AddItem = FunctionRef<void(size_t index)>;
  using AllocateMapped = FunctionRef<std::shared_ptr<HostMemory>(uint64_t size)>;
  // The fields of a struct or the elements of an array, in order; or for a pointer, the entries of a table.
  void add_list(size_t count, AddItem add_item, AllocateMapped allocate);
  // Fields that are in order go by position, and their names need only not be other fields'.
  void add_fields(std::span<const std::string_view> names, bool are_in_order, AddItem add_item);

  // Keeps `owner` until the launch has run. At most once.
  void keep(std::shared_ptr<void> owner);

  const ArgumentSlot& next() const noexcept { return *next_; }
  Kernel& kernel() const noexcept { return kernel_; }
  void** pointers() noexcept { return pointers_.data(); }
  // The module, and the memory that the arguments name.
  Uses uses() const noexcept { return {uses_.data(), next_use_}; }
  // Those of them that the caller cannot keep alive, as they were made for lists.
  Uses tables() const noexcept { return tables_; }
  bool names_host_memory() const noexcept { return names_host_memory_; }
  // Every array that is not empty, also within structs and tables. None unless a check watches work.
  std::span<const ArgumentRange> ranges() const noexcept { return ranges_; }
  // For a driver that records them. The caller keeps the queue alive.
  void send_footprints_to(FootprintQueue& queue) noexcept { footprints_ = &queue; }
  // The `extra` of the driver's call, which takes both to a driver that checks kernels. Usually null.
  void** extra() noexcept { return lists_ranges_ || footprints_ != nullptr ? extra_with_ranges() : nullptr; }

  // Refuses the next argument: "argument 3 of saxpy(...) is <what came>, but ...".
  template <class... Parts>
  [[noreturn, gnu::cold, gnu::noinline]] void refuse_next(const std::string& what_came,
                                                          const Parts&... why) const {
    refuse(objection_to_next(what_came, text(why...)));
  }
  // Names the next argument in an error of `action`, which knows nothing of launches.
  template <class Action>
  auto naming_next(const char* what_came, Action action) const {
    try {
      return action();
    } catch (const Error& error) {
      throw Error(error.kind(), objection_to_next(what_came, error.what()));
    }
  }

 private:
  using Form = Parameter::Form;

  // One step of the way from a parameter to the part that is being filled.
  struct PathStep {
    const PathStep* outer;
    std::string_view field;
    std::optional<size_t> index;
  };
  using NamedItems = std::map<std::string_view, size_t>;

  std::string path_to_next() const;  // From its parameter: ".rows[1]".
  // "`job.gain` (argument 2 of `step`)", for a path of ".gain".
  std::string name_of_next(const std::string& further = "") const;
  std::string objection_to_next(const std::string& what_came, const std::string& why) const;
  [[noreturn, gnu::cold]] static void refuse_count(const Kernel& kernel, uint64_t count);

  bool next_is_scalar() const noexcept { return next_->form == Parameter::Form::value && next_->lanes == 1; }
  std::byte* place() noexcept { return base_ + next_->offset; }

  void add_any_number(const Number& number);
  void add_any_value(ElementType type, const void* bytes);
  void add_any_buffer(Buffer& buffer, uint64_t offset, uint64_t size, ElementType type, bool read_only);
  void add_any_tensor(const dlpack::Tensor& tensor, ElementType type, bool read_only);
  bool plainly_fits(uint64_t address, int64_t row, ElementType type, bool read_only) const noexcept {
    return next_->form == Parameter::Form::pointer && type == next_->type &&
           (type.fields == 0 || next_->element == nullptr || next_->element->is_known_to_match(type)) &&
           (next_->lanes == 1 || row == 0 || row == next_->lanes) &&
           (address & (next_->type_alignment - 1)) == 0 && (!read_only || next_->is_const);
  }
  void finish_argument() noexcept {
    *next_pointer_++ = place();
    ++next_;
  }
  void finish_buffer(Buffer& buffer, uint64_t address, uint64_t size) {
    if (lists_ranges_) [[unlikely]]
      list_range(buffer, address, size);
    *next_use_++ = &buffer;
    std::memcpy(place(), &address, sizeof address);
    finish_argument();
  }
  void hold(std::shared_ptr<Resource> resource);

  // What only a bare image's symbol tells is no more binding than any other mismatch.
  bool is_typed_by_symbol() const noexcept { return kernel_.signature().is_typed_by_symbol && depth_ == 0; }
  void refuse_mismatch(FunctionRef<std::string()> message) const;
  // `path` leads from the next argument to `slot`.
  std::string describe_mismatch(const ArgumentSlot& slot, ElementType given, const char* path) const;
  void check_fields(const ArgumentSlot& slot, ElementType given, const char* path) const;

  // `layout` is null for a buffer, which has none.
  void check_memory(uint64_t address, ElementType type, const Layout* layout, bool read_only,
                    FunctionRef<std::string()> what_came) const;
  uint64_t hold_host_array(const ArrayView& array, bool& read_only);
  void open_host_tensor(const Layout& layout, uint64_t address);
  void finish_array(const Layout& layout, uint64_t address, bool read_only);

  // Each lists the next argument.
  ArgumentRange& list_range(uint64_t address, uint64_t size);
  void list_range(const Buffer& buffer, uint64_t address, uint64_t size);
  void list_range(const Layout& layout, uint64_t address);
  void** extra_with_ranges() noexcept;

  void fill_part(const ArgumentSlot& slot, std::byte* bytes, PathStep&& step, FunctionRef<void()> fill);
  void fill_field(size_t index, FunctionRef<void()> fill);
  void fill_in_order(size_t count, AddItem add_item);
  NamedItems items_by_name(std::span<const std::string_view> names) const;
  void check_order(std::span<const std::string_view> names) const;
  void fill_by_name(const NamedItems& items, AddItem add_item);
  void add_host_values(const ArrayView& array);
  void add_table(size_t count, AddItem add_item, AllocateMapped allocate);
  void check_parts_are_known(FunctionRef<std::string()> what_came) const;

  Kernel& kernel_;
  const ArgumentSlot* next_;
  std::byte* base_;                          // What the next slot's offset counts from.
  const ArgumentSlot* outermost_ = nullptr;  // These three are set while a part is filled.
  const PathStep* path_ = nullptr;
  uint32_t depth_ = 0;
  bool is_strict_ = false;
  Rules rules_;
  bool names_host_memory_ = false;
  const bool lists_ranges_ = latest_checks.load(std::memory_order_relaxed).watches_work();
  void** next_pointer_;
  Resource** next_use_;
  std::vector<std::shared_ptr<Resource>> held_;
  std::vector<Resource*> tables_;
  std::vector<ArgumentRange> ranges_;
  InlineArray<void*, kUsualCount> pointers_;
  InlineArray<Resource*, kUsualCount + 2> uses_;
  InlineArray<std::byte, 512> bytes_;
  FootprintQueue* footprints_ = nullptr;
  std::array<void*, 5> extra_;
};

// Whether one element of this type is the whole of a vector, a struct or a 128-bit integer.
bool is_whole_aggregate(const Parameter& parameter, ElementType given);

inline Arguments::Arguments(Kernel& kernel, uint64_t count, Rules rules)
    : kernel_(kernel),
      next_(kernel.slots()),
      rules_(rules),
      pointers_(checked_count(kernel, count)),
      uses_(count + 2),
      bytes_(kernel.argument_bytes()) {
  base_ = bytes_.data();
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
  if (!next_is_scalar() || type != next_->type || type.fields != 0 || (type.size != 4 && type.size != 8))
    return add_any_value(type, bytes);
  if (type.size == 4) {
    std::memcpy(place(), bytes, 4);
  } else {
    std::memcpy(place(), bytes, 8);
  }
  finish_argument();
}

[[gnu::always_inline]] inline bool Arguments::add_usual_array(Buffer& buffer, uint64_t offset, uint64_t size,
                                                              int64_t row, ElementType type, bool read_only) {
  const uint64_t address = buffer.address() + offset;
  if (!plainly_fits(address, row, type, read_only || buffer.is_read_only()) ||
      !fits_within(offset, size, buffer.size()) || &buffer.device() != &kernel_.device()) [[unlikely]] {
    return false;
  }
  finish_buffer(buffer, address, size);
  return true;
}

[[gnu::always_inline]] inline void Arguments::add_buffer(Buffer& buffer, uint64_t offset, uint64_t size,
                                                         ElementType type, bool read_only) {
  if (!add_usual_array(buffer, offset, size, 0, type.kind == ElementKind::untyped ? next_->type : type,
                       read_only))
    add_any_buffer(buffer, offset, size, type, read_only);
}

[[gnu::always_inline]] inline void Arguments::add_tensor(const dlpack::Tensor& tensor, ElementType type,
                                                         bool read_only) {
  const uint64_t address = dlpack::address_of(tensor);
  const ElementType own{dlpack::kind_of(tensor.dtype.code), 0, tensor.dtype.bits / 8U};
  const bool usual =
      tensor.device.type == dlpack::DeviceType::cuda && tensor.device.id == kernel_.gpu_ordinal() &&
      tensor.data != nullptr && tensor.shape != nullptr &&
      (type.size != 0 || (tensor.dtype.lanes == 1 && tensor.dtype.bits % 8 == 0 && own.size != 0)) &&
      dense_span(1, tensor.ndim, tensor.shape, tensor.strides) != 0 &&
      plainly_fits(address, tensor.ndim > 1 ? tensor.shape[tensor.ndim - 1] : 0, type.size != 0 ? type : own,
                   read_only);
  if (!usual) [[unlikely]]
    return add_any_tensor(tensor, type, read_only);
  if (lists_ranges_) [[unlikely]]
    list_range(address,
               dense_span(type.size != 0 ? type.size : own.size, tensor.ndim, tensor.shape, nullptr));
  std::memcpy(place(), &address, sizeof address);
  finish_argument();
}

}  // namespace gpucore
