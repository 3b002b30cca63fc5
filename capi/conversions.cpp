#include "capi/conversions.hpp"

#include <bit>

#include "core/launch/caller_structs.hpp"

namespace gpucore::capi {
namespace {

static_assert(GPUCORE_ERROR_ARGUMENT == static_cast<int>(ErrorKind::argument) &&
              GPUCORE_ERROR_HAZARD == static_cast<int>(ErrorKind::hazard));
static_assert(GPUCORE_KIND_STRUCT == static_cast<int>(ElementKind::record) &&
              GPUCORE_KIND_FLOAT8_E8M0FNU == static_cast<int>(ElementKind::float8_e8m0fnu));
static_assert(GPUCORE_MEMORY_PORTABLE == kPortable && GPUCORE_MEMORY_MAPPED == kMapped &&
              GPUCORE_MEMORY_WRITE_COMBINED == kWriteCombined && GPUCORE_MEMORY_READ_ONLY == kReadOnly &&
              GPUCORE_MEMORY_ZEROED == kZeroed);

LaunchConfig::Dimensions dimensions_of(const uint64_t (&size)[3]) {
  return {size[0], std::max<uint64_t>(size[1], 1), std::max<uint64_t>(size[2], 1)};
}

}  // namespace

ElementType declared_type_of(gpucore_type type) noexcept {
  const uint32_t number = type.kind - kBeforeDeclaredKinds;
  const DataType* declared = find_caller_struct(number);
  if (declared == nullptr || declared->size != type.size)
    return {static_cast<ElementKind>(type.kind), type.alignment, type.size};
  return {ElementKind::record, type.alignment, type.size, number};
}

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

ArrayView view_of_argument(const gpucore_array* array, gpucore_type stand_in) {
  ArrayView view = view_of(array, "data");
  if (const ElementType type = type_of(stand_in); type.fields != 0) {
    if (type.size != view.layout.type.size) refuse("it is a ", view.layout, ", and its `type` a ", type);
    view.layout.type = type;
  }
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
  check_flags(given.flags, uint32_t{GPUCORE_LAUNCH_COOPERATIVE} | GPUCORE_LAUNCH_PROGRAMMATIC, "a launch");
  return {dimensions_of(given.grid),
          dimensions_of(given.block),
          dimensions_of(given.cluster),
          given.shared_bytes,
          (given.flags & GPUCORE_LAUNCH_COOPERATIVE) != 0,
          (given.flags & GPUCORE_LAUNCH_PROGRAMMATIC) != 0};
}

BorrowedArguments::BorrowedArguments(Kernel& kernel, const gpucore_arg* args, uint64_t count,
                                     Arguments::Rules rules)
    : BorrowedArguments(kernel, count, rules) {
  for (const gpucore_arg& arg : required_span(args, count, "args")) {
    arguments_.set_strict((arg.flags & GPUCORE_STRICT_TYPES) != 0);
    try {
      add(arg);
    } catch (Error& error) {
      if (error.kind() == ErrorKind::device_fault) throw;
      error.describe([&](ErrorDetails& details) {
        details.argument = static_cast<uint32_t>(&arg - args + 1);
        details.parameter = kernel.slots()[&arg - args].name;
      });
      throw;
    }
  }
}

BorrowedArguments::~BorrowedArguments() {
  for (size_t index = 0; index < pinned_count_; ++index) pinned_[index]->unpin();
}

template <class Handle>
inline typename HandleTraits<Handle>::Object& BorrowedArguments::borrow(uint64_t id, const char* what_came) {
  HandleSlot* slot =
      arguments_.naming_next(what_came, [&] { return &HandleSlot::pin(HandleTraits<Handle>::kType, id); });
  pinned_[pinned_count_++] = slot;
  return *static_cast<typename HandleTraits<Handle>::Object*>(slot->object().get());
}

[[gnu::noinline]] void BorrowedArguments::add_any_array(const gpucore_array* array, gpucore_type stand_in) {
  arguments_.add_array(
      arguments_.naming_next("a bad array", [&] { return view_of_argument(array, stand_in); }));
}

[[gnu::noinline]] void BorrowedArguments::add_elements(const gpucore_arg& arg) {
  const gpucore_array array{.buffer = {arg.value},
                            .offset = static_cast<int64_t>(arg.offset),
                            .type = arg.type,
                            .flags = arg.flags & kReadOnly,
                            .rank = 1,
                            .shape = {reinterpret_cast<int64_t>(arg.data)},
                            .strides = {arg.type.size}};
  add_any_array(&array, {});
}

[[gnu::always_inline]] inline void BorrowedArguments::add_array(const gpucore_array* array,
                                                                gpucore_type stand_in) {
  const bool in_buffer = array != nullptr && array->buffer.id != 0 && array->host == nullptr &&
                         (array->flags & ~kReadOnly) == 0 &&
                         (stand_in.kind <= kBeforeDeclaredKinds || stand_in.size == array->type.size);
  const int64_t size =
      in_buffer ? dense_span(array->type.size, array->rank, array->shape, array->strides) : 0;
  if (size == 0 ||
      !arguments_.add_usual_array(borrow(array->buffer.id, "a bad array"), array->offset, size,
                                  array->rank > 1 ? array->shape[array->rank - 1] : 0,
                                  type_of(stand_in.kind > kBeforeDeclaredKinds ? stand_in : array->type),
                                  array->flags != 0)) {
    add_any_array(array, stand_in);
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
      if ((arg.flags & GPUCORE_BUFFER_HAS_LENGTH) != 0 && arguments_.next().array) return add_elements(arg);
      return arguments_.add_buffer(borrow(arg.value, "a bad buffer"), arg.offset,
                                   (arg.flags & GPUCORE_BUFFER_HAS_LENGTH) != 0
                                       ? reinterpret_cast<uint64_t>(arg.data) * arg.type.size
                                       : 0,
                                   type_of(arg.type), (arg.flags & kReadOnly) != 0);
    case GPUCORE_ARG_ARRAY:
      return add_array(static_cast<const gpucore_array*>(arg.data), arg.type);
    case GPUCORE_ARG_TENSOR:
      if (arg.data == nullptr) arguments_.refuse_next("a tensor whose `data` is a null pointer");
      return arguments_.add_tensor(*static_cast<const dlpack::Tensor*>(arg.data), type_of(arg.type),
                                   (arg.flags & kReadOnly) != 0);
    case GPUCORE_ARG_TENSOR_MAP:
      return arguments_.add_tensor_map(borrow<gpucore_tensor_map>(arg.value, "a bad tensor map"));
    case GPUCORE_ARG_ADDRESS:
      return arguments_.add_address(arg.value);
    case GPUCORE_ARG_LIST:
    case GPUCORE_ARG_FIELDS:
      return add_parts(arg);
    default:
      arguments_.refuse_next(text("an argument of kind ", arg.kind),
                             "make it with a gpucore_arg_* constructor");
  }
}

[[gnu::noinline]] void BorrowedArguments::add_part(const gpucore_arg& arg) {
  pinned_.grow(pinned_count_ + arguments_.kernel().signature().parameters.size(), pinned_count_);
  add(arg);
}

[[gnu::noinline]] void BorrowedArguments::add_parts(const gpucore_arg& whole) {
  const auto items_of = [&]<class Item>(const Item* items) {
    return arguments_.naming_next("a bad list", [&] { return required_span(items, whole.value, "data"); });
  };
  if (whole.kind == GPUCORE_ARG_LIST) {
    const auto items = items_of(static_cast<const gpucore_arg*>(whole.data));
    const auto allocate = [&](uint64_t size) {
      return Context::open(arguments_.kernel().device().id())->pinned_pool()->allocate(size, kMapped);
    };
    return arguments_.add_list(
        items.size(), [&](size_t index) { add_part(items[index]); }, allocate);
  }
  const auto fields = items_of(static_cast<const gpucore_named_arg*>(whole.data));
  InlineArray<std::string_view, 8> names(fields.size());
  for (size_t index = 0; index < fields.size(); ++index) {
    if (fields[index].name == nullptr) arguments_.refuse_next("a field whose `name` is a null pointer");
    names[index] = fields[index].name;
  }
  arguments_.add_fields({names.data(), fields.size()}, (whole.flags & GPUCORE_FIELDS_IN_ORDER) != 0,
                        [&](size_t index) { add_part(fields[index].arg); });
}

}  // namespace gpucore::capi
