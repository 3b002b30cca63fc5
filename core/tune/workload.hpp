// The arguments that candidates run on, and what they must turn them into.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "core/launch/arguments.hpp"
#include "core/runtime/context.hpp"
#include "core/tune/comparison.hpp"

namespace gpucore::tune {

struct ValueInput {
  ElementType type;
  std::vector<std::byte> bytes;
};

struct AddressInput {
  uint64_t address = 0;
};

struct MemoryInput {
  ArrayView array;
  // Set for a buffer that has no shape. The array is then its bytes from some offset to its end.
  std::optional<ElementType> buffer_type;
};

using Input = std::variant<Number, ValueInput, AddressInput, MemoryInput>;

// Kernels see only copies of the caller's memory. Inputs that overlap do so in the copies too.
class Workload {
 public:
  // Has finished with host memory on return. The caller's buffers are kept, to restore the copies from.
  Workload(std::shared_ptr<Context> context, std::vector<Input> inputs, Stream& stream, const Wait& wait);

  size_t size() const noexcept { return inputs_.size(); }
  void bind(Arguments& arguments) const;
  void restore(Stream& stream) const;

  // An input must come to equal this array.
  void expect(size_t index, const ArrayView& array, Tolerance tolerance, Stream& stream, const Wait& wait);
  // An input may come to hold anything. Call it after `expect`.
  void mark_as_scratch(size_t index);
  // All that a kernel with this signature may write, but for scratch, must come to be as it is now.
  void expect_present_outputs(const KernelSignature& signature, Tolerance tolerance, Stream& stream,
                              const Wait& wait);

  // What is wrong with the copies as they are now, if anything.
  std::optional<std::string> find_difference(Stream& stream, const Wait& wait);

  // Covers the numbers, the layouts and the outputs expected so far, but not what the input arrays hold.
  std::string describe() const;

 private:
  struct Restoration {
    std::shared_ptr<Buffer> original;
    BufferRange copy;  // Its buffer is held by an input.
  };

  struct Output {
    size_t index;
    ExpectedOutput expected;
  };

  void copy_memory(bool on_host, Stream& stream, const Wait& wait);
  const ArrayView& array_of(size_t index) const { return std::get<MemoryInput>(inputs_[index]).array; }
  void read(const ArrayView& array, std::vector<std::byte>& bytes, Stream& stream, const Wait& wait) const;

  std::shared_ptr<Context> context_;
  std::vector<Input> inputs_;
  std::vector<Restoration> restorations_;
  std::vector<Output> outputs_;
  std::set<size_t> scratch_;
  std::vector<std::byte> found_;  // Kept, as fresh pages would cost more than the download.
};

}  // namespace gpucore::tune
