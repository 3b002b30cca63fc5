#include "capi/conversions.hpp"
#include "core/array/dlpack.hpp"
#include "core/array/views.hpp"
#include "core/device/completion_queue.hpp"

using namespace gpucore;
using namespace gpucore::capi;

namespace {

static_assert(GPUCORE_MAX_RANK == kMaxRank);

void write_layout(gpucore_array& array, const Layout& layout) noexcept {
  array.type = {static_cast<uint16_t>(layout.type.kind), layout.type.alignment, layout.type.size};
  array.rank = layout.rank;
  std::copy_n(layout.shape, layout.rank, array.shape);
  std::copy_n(layout.strides, layout.rank, array.strides);
}

void describe_array(gpucore_array& array, const Layout& layout, gpucore_buffer buffer, int64_t offset,
                    uint32_t flags) noexcept {
  array.buffer = buffer;
  array.host = nullptr;
  array.offset = offset;
  array.flags = flags;
  write_layout(array, layout);
}

// A whole entry point. `change` rewrites the layout, and returns how far the first element moves.
template <class Change>
gpucore_error* change_view(gpucore_array* array, Change change) noexcept {
  return guard_pure([&] {
    gpucore_array& view = required(array, "array");
    Layout layout = make_layout(type_of(view.type), view.rank, view.shape, view.strides);
    int64_t offset = 0;
    if (__builtin_add_overflow(view.offset, change(layout), &offset))
      refuse("the view's offset overflows 63 bits");
    view.offset = offset;
    write_layout(view, layout);
  });
}

// For views that keep the first element.
template <class Make>
gpucore_error* replace_layout(gpucore_array* array, Make make) noexcept {
  return change_view(array, [&](Layout& layout) {
    layout = make(layout);
    return int64_t{0};
  });
}

// One allocation with all that an exported tensor points to.
template <class Managed>
struct ExportedTensor {
  Managed managed{};
  std::shared_ptr<Buffer> buffer;
  int64_t shape[kMaxRank];
  int64_t strides[kMaxRank];
};

template <class Managed>
Managed* export_tensor(const ArrayView& view, uint64_t consumer) {
  auto exported = std::make_unique<ExportedTensor<Managed>>();
  exported->buffer = view.buffer;
  exported->managed.manager = exported.get();
  exported->managed.deleter = [](Managed* self) {
    // In a forked child the buffer is the parent's.
    if (!driver_lost_to_fork()) delete static_cast<ExportedTensor<Managed>*>(self->manager);
  };
  dlpack::Tensor& tensor = exported->managed.tensor;
  tensor.data = reinterpret_cast<void*>(view.first);  // NOLINT(performance-no-int-to-ptr)
  tensor.device = {dlpack::DeviceType::cuda, view.buffer->device().id().ordinal};
  tensor.shape = exported->shape;
  tensor.strides = exported->strides;
  dlpack::describe(view.layout, tensor);
  view.buffer->share(consumer);
  return &exported.release()->managed;
}

template <class Managed>
void import_tensor(Device& device, Managed& managed, bool read_only, gpucore_array& array) {
  const dlpack::Tensor& tensor = managed.tensor;
  if (tensor.device.type != dlpack::DeviceType::cuda &&
      tensor.device.type != dlpack::DeviceType::cuda_managed) {
    refuse("the DLPack tensor has device type ", static_cast<int32_t>(tensor.device.type),
           ", and is not in CUDA device memory; upload it instead");
  }
  const Layout layout = dlpack::layout_of(tensor);
  const Extent extent = extent_of(layout);
  const uint64_t lowest = reinterpret_cast<uint64_t>(tensor.data) + tensor.byte_offset + extent.low;
  const auto loan = std::make_shared<Loan>();
  const auto buffer =
      add<gpucore_buffer>(Buffer::adopt(device, lowest, extent.size(), read_only, loan), extent.size());
  describe_array(array, layout, buffer, -extent.low, read_only ? kReadOnly : 0);
  if (managed.deleter == nullptr) return;
  loan->accept([](void* lent) { static_cast<Managed*>(lent)->deleter(static_cast<Managed*>(lent)); },
               &managed);
}

}  // namespace

gpucore_error* gpucore_array_init(gpucore_array* array, gpucore_type type, const int64_t* shape,
                                  uint32_t rank, uint64_t* size) {
  return guard_pure([&] {
    const Layout layout = make_layout(type_of(type), rank, shape);
    describe_array(required(array, "array"), layout, {}, 0, 0);
    if (size != nullptr) *size = byte_count(layout);
  });
}

gpucore_error* gpucore_array_get_extent(const gpucore_array* array, gpucore_array_extent* extent) {
  return guard_pure([&] {
    write_result(extent, "extent", [&](gpucore_array_extent& result) {
      const gpucore_array& given = required(array, "array");
      const Layout layout = make_layout(type_of(given.type), given.rank, given.shape, given.strides);
      const Extent reach = extent_of(layout);
      result = {0, is_contiguous(layout) ? 1 : 0, static_cast<uint64_t>(-reach.low), reach.size()};
    });
  });
}

gpucore_error* gpucore_array_slice(gpucore_array* array, uint32_t axis, int64_t start, int64_t count,
                                   int64_t step) {
  return change_view(array, [&](Layout& layout) { return slice_axis(layout, axis, start, count, step); });
}

gpucore_error* gpucore_array_select(gpucore_array* array, uint32_t axis, int64_t index) {
  return change_view(array, [&](Layout& layout) { return select_index(layout, axis, index); });
}

gpucore_error* gpucore_array_transpose(gpucore_array* array, const uint32_t* axes, uint32_t count) {
  return replace_layout(array, [&](const Layout& layout) {
    return axes == nullptr ? with_axes_reversed(layout) : transposed(layout, {axes, count});
  });
}

gpucore_error* gpucore_array_reshape(gpucore_array* array, const int64_t* shape, uint32_t rank) {
  return replace_layout(
      array, [&](const Layout& layout) { return reshaped(layout, required_span(shape, rank, "shape")); });
}

gpucore_error* gpucore_array_broadcast(gpucore_array* array, const int64_t* shape, uint32_t rank) {
  return replace_layout(array, [&](const Layout& layout) {
    const Layout repeated = broadcast_to(layout, required_span(shape, rank, "shape"));
    array->flags |= kReadOnly;
    return repeated;
  });
}

gpucore_error* gpucore_array_reinterpret(gpucore_array* array, gpucore_type type) {
  return replace_layout(array, [&](const Layout& layout) { return reinterpreted(layout, type_of(type)); });
}

gpucore_error* gpucore_stream_copy(gpucore_stream stream, const gpucore_array* destination,
                                   const gpucore_array* source, const gpucore_wait_options* wait) {
  return guard([&] {
    const Borrowed on(stream);
    on->context->copier().copy(on->stream, view_of(destination, "destination"), view_of(source, "source"),
                               wait_of(wait));
  });
}

gpucore_error* gpucore_stream_copy_async(gpucore_stream stream, const gpucore_array* destination,
                                         const gpucore_array* source) {
  return guard([&] {
    const auto on = find(stream);
    on->context->copier().copy_async(on->stream, view_of(destination, "destination"),
                                     view_of(source, "source"));
  });
}

gpucore_error* gpucore_stream_copy_many(gpucore_stream stream, const gpucore_array* const* destinations,
                                        const gpucore_array* const* sources, uint64_t count) {
  return guard([&] {
    const auto on = find(stream);
    const auto to = required_span(destinations, count, "destinations");
    const auto from = required_span(sources, count, "sources");
    on->context->copier().copy_many(on->stream, count, [&](size_t pair, Side side) {
      return side == Side::dst ? view_of(to[pair], "destination") : view_of(from[pair], "source");
    });
  });
}

gpucore_error* gpucore_stream_fill(gpucore_stream stream, const gpucore_array* destination,
                                   const void* value) {
  return guard([&] {
    const auto on = find(stream);
    const std::byte& element = required(static_cast<const std::byte*>(value), "value");
    on->context->copier().fill(on->stream, view_of(destination, "destination"), &element);
  });
}

gpucore_error* gpucore_stream_fill_buffer(gpucore_stream stream, gpucore_buffer destination, uint64_t offset,
                                          uint64_t size, const void* pattern, uint32_t pattern_size) {
  return guard([&] {
    const auto on = find(stream);
    const auto buffer = find(destination);
    const BufferRange range(*buffer, offset, size);
    const std::byte& element = required(static_cast<const std::byte*>(pattern), "pattern");
    if (pattern_size == 0 || size % pattern_size != 0) {
      refuse("a pattern of ", pattern_size, " bytes cannot fill ", size,
             " bytes; the size must be a multiple of the pattern's");
    }
    Layout repeats({ElementKind::untyped, 0, pattern_size});
    repeats.append_axis(static_cast<int64_t>(size / pattern_size), pattern_size);
    on->context->copier().fill(on->stream, {buffer, range.address(), buffer->is_read_only(), repeats},
                               &element);
  });
}

gpucore_error* gpucore_array_to_dlpack(const gpucore_array* array, uint64_t consumer, uint32_t flags,
                                       void** tensor) {
  return guard([&] {
    void*& result = required(tensor, "tensor");
    check_flags(flags, GPUCORE_DLPACK_UNVERSIONED, "a DLPack export");
    const ArrayView view = view_of(array, "array");
    if (!view.buffer) refuse("only an array in a buffer can be exported by DLPack; upload it first");
    if (flags == GPUCORE_DLPACK_UNVERSIONED) {
      if (view.read_only) {
        refuse("unversioned DLPack cannot mark an array as read-only; ask for version 1, or export a copy");
      }
      result = export_tensor<dlpack::ManagedTensor>(view, consumer);
      return;
    }
    auto* const managed = export_tensor<dlpack::ManagedTensorVersioned>(view, consumer);
    managed->major = dlpack::kMajorVersion;
    managed->minor = dlpack::kMinorVersion;
    managed->flags = view.read_only ? dlpack::kReadOnly : 0;
    result = managed;
  });
}

gpucore_error* gpucore_array_from_dlpack(gpucore_context context, void* tensor, uint32_t flags,
                                         gpucore_array* array) {
  return guard([&] {
    const auto found = find(context);
    gpucore_array& result = required(array, "array");
    check_flags(flags, GPUCORE_DLPACK_UNVERSIONED, "a DLPack import");
    if (flags == GPUCORE_DLPACK_UNVERSIONED) {
      return import_tensor(found->device(), required(static_cast<dlpack::ManagedTensor*>(tensor), "tensor"),
                           false, result);
    }
    auto& managed = required(static_cast<dlpack::ManagedTensorVersioned*>(tensor), "tensor");
    if (managed.major != dlpack::kMajorVersion) {
      refuse("the tensor is of DLPack ", managed.major, '.', managed.minor,
             "; ask its producer for version 1");
    }
    import_tensor(found->device(), managed, (managed.flags & dlpack::kReadOnly) != 0, result);
  });
}
