#include "capi/conversions.hpp"

#include <bit>

namespace gpucore::capi {
namespace {

static_assert(GPUCORE_ERROR_ARGUMENT == static_cast<int>(ErrorKind::argument) &&
              GPUCORE_ERROR_INTERNAL == static_cast<int>(ErrorKind::internal));
static_assert(GPUCORE_KIND_STRUCT == static_cast<int>(ElementKind::record) &&
              GPUCORE_KIND_FLOAT8_E8M0FNU == static_cast<int>(ElementKind::float8_e8m0fnu));
static_assert(GPUCORE_MEMORY_PORTABLE == kPortable && GPUCORE_MEMORY_MAPPED == kMapped &&
              GPUCORE_MEMORY_WRITE_COMBINED == kWriteCombined && GPUCORE_MEMORY_READ_ONLY == kReadOnly &&
              GPUCORE_MEMORY_ZEROED == kZeroed);

LaunchConfig::Dimensions dimensions_of(const uint64_t (&size)[3]) {
  return {size[0], std::max<uint64_t>(size[1], 1), std::max<uint64_t>(size[2], 1)};
}

}  // namespace

std::shared_ptr<DevicePool> find_device_pool(gpucore_pool pool) {
  auto found = std::dynamic_pointer_cast<DevicePool>(find(pool));
  if (!found) refuse("this takes a pool of device memory, and got the pinned pool");
  return found;
}

Wait wait_of(const gpucore_wait_options* options) {
  const gpucore_wait_options given = read_options(options, "wait");
  return {given.timeout_ns, given.interrupted, given.user_data};
}

ArrayView view_of(const gpucore_array* array, const char* name) {
  const gpucore_array& given = required(array, name);
  check_flags(given.flags, kReadOnly, "an array");
  ArrayView view{nullptr, static_cast<uint64_t>(given.offset), given.flags != 0,
                 make_layout(type_of(given.type), given.rank, given.shape, given.strides)};
  if (given.buffer.id == 0) {
    if (given.host == nullptr && element_count(view.layout) != 0)
      refuse("the array `", name, "` has neither a buffer nor host memory");
    view.first += reinterpret_cast<uint64_t>(given.host);
    return view;
  }
  if (given.host != nullptr) refuse("the array `", name, "` has both a buffer and host memory; set only one");
  view.buffer = find(given.buffer);
  check_within(view.layout, view.first, view.buffer->size());
  view.first += view.buffer->address();
  view.read_only |= view.buffer->is_read_only();
  return view;
}

void write_layout(gpucore_array& array, const Layout& layout) noexcept {
  array.type = public_type(layout.type);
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

LaunchConfig config_of(const gpucore_launch_config* config) {
  const gpucore_launch_config given = read_options(&required(config, "config"), "config");
  check_flags(given.flags, GPUCORE_LAUNCH_COOPERATIVE, "a launch");
  return {dimensions_of(given.grid), dimensions_of(given.block), dimensions_of(given.cluster),
          given.shared_bytes, given.flags != 0};
}

BorrowedArguments::BorrowedArguments(Kernel& kernel, const gpucore_arg* args, uint64_t count,
                                     Arguments::Rules rules)
    : BorrowedArguments(kernel, count, rules) {
  for (const gpucore_arg& arg : required_span(args, count, "args")) add(arg);
}

BorrowedArguments::~BorrowedArguments() {
  for (size_t index = 0; index < pinned_count_; ++index) pinned_[index]->unpin();
}

inline Buffer& BorrowedArguments::borrow(uint64_t id, const char* what_came) {
  HandleSlot* slot =
      arguments_.naming_next(what_came, [&] { return &HandleSlot::pin(HandleType::buffer, id); });
  pinned_[pinned_count_++] = slot;
  return *static_cast<Buffer*>(slot->object().get());
}

[[gnu::noinline]] void BorrowedArguments::add_any_array(const gpucore_array* array) {
  arguments_.add_array(arguments_.naming_next("a bad array", [&] { return view_of(array, "data"); }));
}

[[gnu::always_inline]] inline void BorrowedArguments::add_array(const gpucore_array* array) {
  const bool in_buffer =
      array != nullptr && array->buffer.id != 0 && array->host == nullptr && (array->flags & ~kReadOnly) == 0;
  const int64_t size =
      in_buffer ? dense_span(array->type.size, array->rank, array->shape, array->strides) : 0;
  if (size == 0 || !arguments_.add_usual_array(borrow(array->buffer.id, "a bad array"), array->offset, size,
                                               type_of(array->type), array->flags != 0)) {
    add_any_array(array);
  }
}

[[gnu::always_inline]] inline void BorrowedArguments::add(const gpucore_arg& arg) {
  switch (arg.kind) {
    case GPUCORE_ARG_INT:
      return arguments_.add_number(Number::from_signed(static_cast<int64_t>(arg.value)));
    case GPUCORE_ARG_UINT:
      return arguments_.add_number(Number::from_unsigned(arg.value));
    case GPUCORE_ARG_REAL:
      return arguments_.add_number(Number::from_real(std::bit_cast<double>(arg.value)));
    case GPUCORE_ARG_VALUE:
      if (arg.data == nullptr && (arg.type.size > sizeof arg.value || arg.type.kind == GPUCORE_KIND_UNTYPED))
        arguments_.refuse_next("a value whose `data` is a null pointer");
      return arguments_.add_value(type_of(arg.type), arg.data != nullptr ? arg.data : &arg.value);
    case GPUCORE_ARG_BUFFER:
      return arguments_.add_buffer(borrow(arg.value, "a bad buffer"), arg.offset, type_of(arg.type),
                                   (arg.flags & kReadOnly) != 0);
    case GPUCORE_ARG_ARRAY:
      return add_array(static_cast<const gpucore_array*>(arg.data));
    case GPUCORE_ARG_TENSOR:
      if (arg.data == nullptr) arguments_.refuse_next("a tensor whose `data` is a null pointer");
      return arguments_.add_tensor(*static_cast<const dlpack::Tensor*>(arg.data), type_of(arg.type),
                                   (arg.flags & kReadOnly) != 0);
    case GPUCORE_ARG_ADDRESS:
      return arguments_.add_address(arg.value);
    default:
      arguments_.refuse_next(text("an argument of kind ", arg.kind),
                             "make it with a gpucore_arg_* constructor");
  }
}

}  // namespace gpucore::capi
