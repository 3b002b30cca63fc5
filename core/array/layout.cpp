#include "core/array/layout.hpp"

#include "core/support/arithmetic.hpp"
#include "core/support/error.hpp"

namespace gpucore {
namespace {

void check_rank(uint32_t rank) {
  if (rank > kMaxRank) refuse("an array has at most ", kMaxRank, " axes, not ", rank);
}

// Lengths of 0 count as 1 here, so that the C-order strides of an empty array cannot overflow either.
void check_shape(const Layout& layout) {
  check_element_type(layout.type);
  int64_t bytes = layout.type.size;
  for (const int64_t length : layout.lengths()) {
    if (length < 0) refuse("the shape ", Tuple{layout.lengths()}, " has a negative length");
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(length, 1), &bytes)) {
      refuse("the size of a ", layout.type, " array of shape ", Tuple{layout.lengths()},
             " overflows 63 bits");
    }
  }
}

void check_strides(const Layout& layout) {
  int64_t span = layout.type.size;
  for (uint32_t axis = 0; axis < layout.rank; ++axis) {
    int64_t reach = 0;
    if (layout.shape[axis] <= 1) continue;
    if (__builtin_mul_overflow(layout.shape[axis] - 1, layout.strides[axis], &reach) ||
        (reach < 0 ? __builtin_sub_overflow(span, reach, &span)
                   : __builtin_add_overflow(span, reach, &span))) {
      refuse("the extent of a ", layout, " overflows 63 bits; strides are counted in bytes");
    }
  }
}

void set_c_strides(Layout& layout) {
  int64_t stride = layout.type.size;
  for (uint32_t axis = layout.rank; axis-- > 0;) {
    layout.strides[axis] = stride;
    stride *= std::max<int64_t>(layout.shape[axis], 1);
  }
}

}  // namespace

Layout make_layout(ElementType type, uint32_t rank, const int64_t* shape, const int64_t* strides) {
  check_rank(rank);
  if (rank > 0 && shape == nullptr) refuse("an array of rank ", rank, " needs a shape");
  Layout layout(type);
  layout.rank = rank;
  std::copy_n(shape, rank, layout.shape);
  check_shape(layout);
  if (strides == nullptr) {
    set_c_strides(layout);
  } else {
    std::copy_n(strides, rank, layout.strides);
    check_strides(layout);
  }
  return layout;
}

void check_layout(const Layout& layout) {
  check_rank(layout.rank);
  check_shape(layout);
  check_strides(layout);
}

Layout contiguous_like(const Layout& layout) noexcept {
  Layout dense = layout;
  set_c_strides(dense);
  return dense;
}

uint64_t element_count(const Layout& layout) noexcept {
  uint64_t count = 1;
  for (const int64_t length : layout.lengths()) count *= static_cast<uint64_t>(length);
  return count;
}

Extent extent_of(const Layout& layout) noexcept {
  Extent extent{0, layout.type.size};
  for (uint32_t axis = 0; axis < layout.rank; ++axis) {
    if (layout.shape[axis] == 0) return {};
    const int64_t reach = (layout.shape[axis] - 1) * layout.strides[axis];
    (reach < 0 ? extent.low : extent.high) += reach;
  }
  return extent;
}

void check_within(const Layout& layout, uint64_t offset, uint64_t capacity) {
  const Extent extent = extent_of(layout);
  if (extent.size() == 0) return;
  if (static_cast<uint64_t>(-extent.low) > offset) {
    refuse("a ", layout, " at offset ", offset, " starts ", static_cast<uint64_t>(-extent.low) - offset,
           " bytes before its buffer; the offset is that of the element at index 0");
  }
  if (!fits_within(offset, static_cast<uint64_t>(extent.high), capacity)) {
    refuse("a ", layout, " at offset ", offset, " needs ", extent.high,
           " bytes from there, and leaves its buffer of ", capacity, " bytes");
  }
}

bool is_contiguous(const Layout& layout) noexcept {
  int64_t expected = layout.type.size;
  bool dense = true;
  for (uint32_t axis = layout.rank; axis-- > 0;) {
    if (layout.shape[axis] == 0) return true;
    if (layout.shape[axis] != 1 && layout.strides[axis] != expected) dense = false;
    expected *= layout.shape[axis];
  }
  return dense;
}

bool same_shape(const Layout& a, const Layout& b) noexcept {
  return a.rank == b.rank && std::equal(a.shape, a.shape + a.rank, b.shape);
}

void append_text(std::string& out, Tuple tuple) {
  out += text('(', join(tuple.values), tuple.values.size() == 1 ? ",)" : ")");
}

void append_text(std::string& out, const Layout& layout) {
  out += text(layout.type, " array of shape ", Tuple{layout.lengths()});
  if (!is_contiguous(layout)) out += text(" and strides ", Tuple{{layout.strides, layout.rank}});
}

}  // namespace gpucore
