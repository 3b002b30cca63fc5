// The driver answers every broken rule with the same "invalid value", so each is checked here first, in the
// array's own terms.
#include "core/launch/tensor_map.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "core/array/dlpack.hpp"
#include "core/memory/pointer_info.hpp"
#include "core/support/arithmetic.hpp"
#include "core/support/error.hpp"

namespace gpucore {
namespace {

constexpr int64_t kTensorAlignment = 16;
constexpr int64_t kLongestTensorAxis = int64_t{1} << 32;
constexpr int64_t kTensorStrideLimit = int64_t{1} << 40;
constexpr int64_t kLongestBoxAxis = 256;
constexpr int64_t kLongestBoxStep = 8;

// The type matters only to reductions and to the fill. All else moves as unsigned integers do.
cu::TensorElement tensor_element_of(ElementType type) {
  using enum cu::TensorElement;
  const bool is_signed = type.kind == ElementKind::signed_integer;
  switch (type.size) {
    case 1:
      return uint8;
    case 2:
      return type.kind == ElementKind::bfloat ? bfloat16 : type.is_wide_real() ? float16 : uint16;
    case 4:
      return type.is_wide_real() ? float32 : is_signed ? int32 : uint32;
    case 8:
      return type.is_wide_real() ? float64 : is_signed ? int64 : uint64;
    default:
      refuse("a tensor map's elements have 1, 2, 4 or 8 bytes, and a ", type, " has ", type.size,
             "; view the array as a narrower type");
  }
}

bool is_tensor_stride(int64_t stride) {
  return stride >= 0 && stride < kTensorStrideLimit && stride % kTensorAlignment == 0;
}

void check_mapped_array(const ArrayView& array) {
  const Layout& layout = array.layout;
  const auto require = [&](bool holds, const auto&... rule) {
    if (!holds) refuse("a ", layout, " can have no tensor map: ", rule...);
  };
  require(layout.rank >= 1 && layout.rank <= TensorMap::kMostRank, "it needs 1 to ", TensorMap::kMostRank,
          " axes; reshape it");
  for (const int64_t length : layout.lengths())
    require(length >= 1 && length <= kLongestTensorAxis, "each axis needs a length of 1 to 2^32");
  const uint32_t last = layout.rank - 1;
  require(layout.shape[last] == 1 || layout.strides[last] == layout.type.size,
          "its last axis must be contiguous; transpose it so that it is, or copy it");
  for (uint32_t axis = 0; axis < last; ++axis) {
    const int64_t stride = layout.strides[axis];
    if (layout.shape[axis] == 1) continue;
    require(stride >= 0 && stride < kTensorStrideLimit, "axis ", axis, " has a stride of ", stride,
            " bytes, which must be from 0 to below 2^40; copy the array");
    require(is_tensor_stride(stride), "axis ", axis, " has a stride of ", stride,
            " bytes, which must be a multiple of 16; allocate longer rows, and slice them");
  }
  require(array.first % kTensorAlignment == 0, "its address ", Hex{array.first},
          " must be a multiple of 16; start the view at such an element");
}

void check_tiling(const Tiling& tiling, const Layout& layout) {
  const auto require = [&](bool holds, const auto&... rule) {
    if (!holds) refuse("a box of ", Tuple{tiling.box}, " does not suit a ", layout, ": ", rule...);
  };
  require(tiling.box.size() == layout.rank, "it needs one length for each of the array's axes");
  for (uint32_t axis = 0; axis < layout.rank; ++axis) {
    require(tiling.box[axis] >= 1 && tiling.box[axis] <= kLongestBoxAxis, "each length must be 1 to ",
            kLongestBoxAxis);
    require(tiling.steps[axis] >= 1 && tiling.steps[axis] <= kLongestBoxStep, "its steps are ",
            Tuple{tiling.steps}, ", and each must be 1 to ", kLongestBoxStep);
  }
  require(tiling.steps.back() == 1, "the step along its last axis must be 1");
  const int64_t row_bytes = tiling.box.back() * layout.type.size;
  require(row_bytes % kTensorAlignment == 0, "its last axis takes ", row_bytes,
          " bytes, which must be a multiple of 16");
  require(tiling.swizzle_bytes == 0 || row_bytes <= tiling.swizzle_bytes, "its last axis takes ", row_bytes,
          " bytes, which must be no more than the swizzle's ", tiling.swizzle_bytes);
  if (tiling.fills_with_nan && !layout.type.is_wide_real())
    refuse("a tensor map fills with NaN only for float16, bfloat16, float32 and float64, not for ",
           layout.type);
}

// The driver numbers each choice of size from 1, and each is twice the one before.
template <class Choice>
Choice choice_of_size(const char* what, uint32_t bytes, uint32_t least) {
  if (bytes != 0 && bytes != least && bytes != 2 * least && bytes != 4 * least) {
    refuse("a tensor map's ", what, " is 0, ", least, ", ", 2 * least, " or ", 4 * least, " bytes, not ",
           static_cast<int32_t>(bytes));
  }
  return static_cast<Choice>(std::bit_width(bytes / least));
}

DeviceId device_for_tensor(const dlpack::Tensor& tensor) {
  if (tensor.device.type == dlpack::DeviceType::cpu) {
    const DeviceId device = resolve_device(kDefaultDevice);
    if (device.driver->open_host_memory == nullptr)
      refuse("a tensor map cannot be made of a CPU tensor; move the tensor to the GPU");
    return device;
  }
  // The CPU device's own memory goes by CUDA's name too.
  const PointerInfo found = pointer_info(dlpack::address_of(tensor));
  if (found.kind == PointerKind::ordinary) refuse("a tensor map needs a tensor in the memory of a device");
  return found.device;
}

}  // namespace

TensorMap::TensorMap(const ArrayView& array, Tiling tiling) : array_(array), tiling_(std::move(tiling)) {
  if (!array.buffer) refuse("a tensor map cannot be made of a ", array.layout, " in host memory; upload it");
  device_ = array.buffer->device().shared_from_this();
  encode();
}

TensorMap::TensorMap(const dlpack::Tensor& tensor, ElementType type, bool read_only, Tiling tiling)
    : is_of_host_tensor_(tensor.device.type == dlpack::DeviceType::cpu),
      array_{nullptr, dlpack::address_of(tensor), read_only, dlpack::layout_of(tensor, type)},
      tiling_(std::move(tiling)) {
  check_mapped_array(array_);  // An empty tensor has no address to tell its device by.
  if (tensor.data == nullptr) refuse("a tensor map cannot be made of a tensor that has no memory");
  device_ = Device::open(device_for_tensor(tensor));
  encode();
}

uint64_t TensorMap::box_bytes() const noexcept {
  uint64_t bytes = array_.layout.type.size;
  for (size_t axis = 0; axis < tiling_.box.size(); ++axis)
    bytes *= divide_up(tiling_.box[axis], tiling_.steps[axis]);
  return bytes;
}

void TensorMap::encode() {
  Device& device = *device_;
  const Layout& layout = array_.layout;
  device.check_health();
  if (!device.limits().clusters || device.driver().cuTensorMapEncodeTiled == nullptr) {
    fail(ErrorKind::unavailable, device.id(), " has no tensor maps; they need architecture 90 or later",
         device.id().is_cpu() ? ", which GPUCORE_CPU_ARCH=90 gives it" : "");
  }
  check_mapped_array(array_);
  const cu::TensorElement element = tensor_element_of(layout.type);
  const auto swizzle = choice_of_size<cu::TensorSwizzle>("swizzle", tiling_.swizzle_bytes, 32);
  const auto promotion = choice_of_size<cu::TensorPromotion>("L2 promotion", tiling_.promotion_bytes, 64);
  check_tiling(tiling_, layout);
  if (box_bytes() > device.limits().shared_bytes) {
    refuse("a box of ", Tuple{tiling_.box}, " takes ", box_bytes(), " bytes, and must fit in a block's ",
           device.limits().shared_bytes, " bytes of shared memory");
  }

  uint64_t lengths[kMostRank];
  uint64_t strides[kMostRank];
  uint32_t box[kMostRank];
  uint32_t steps[kMostRank];
  for (uint32_t dimension = 0; dimension < layout.rank; ++dimension) {
    const uint32_t axis = layout.rank - 1 - dimension;
    lengths[dimension] = layout.shape[axis];
    strides[dimension] = dimension == 0 ? layout.type.size : layout.strides[axis];
    box[dimension] = static_cast<uint32_t>(tiling_.box[axis]);
    steps[dimension] = static_cast<uint32_t>(tiling_.steps[axis]);
    // An axis of one element may have any stride, as it is never taken. The driver checks it all the same.
    if (dimension > 0 && lengths[dimension] == 1) {
      strides[dimension] =
          std::min<uint64_t>(round_up(lengths[dimension - 1] * strides[dimension - 1], kTensorAlignment),
                             kTensorStrideLimit - kTensorAlignment);
    }
  }
  cu::TensorMap encoded{};
  const CurrentContext current(device);
  device.check(device.driver().cuTensorMapEncodeTiled(
                   &encoded, element, layout.rank, reinterpret_cast<void*>(array_.first), lengths,
                   strides + 1, box, steps, cu::TensorInterleave::none, swizzle, promotion,
                   tiling_.fills_with_nan ? cu::TensorFill::nan : cu::TensorFill::zero),
               "encoding a tensor map");
  std::memcpy(descriptor_.data(), &encoded, sizeof encoded);
}

}  // namespace gpucore
