#include "bindings/python/native/xla.hpp"

#include <cstring>
#include <string>
#include <vector>

#include "bindings/python/native/kernel.hpp"
#include "bindings/python/native/launch_config.hpp"
#include "bindings/python/native/operands.hpp"
#include "bindings/python/native/xla_abi.hpp"
#include "core/array/dlpack_abi.hpp"

namespace gpucore::python {
namespace {

// The call's one attribute starts with this. The arguments follow, and then the bytes of the values that have
// `data`. Such a value's `offset` says where in the attribute its bytes are. A tensor's `value` is the index
// of its buffer among XLA's inputs and then outputs.
struct EncodedCall {
  gpucore_kernel kernel;
  gpucore_launch_config config;
  uint64_t argument_count;
};

template <class Plain>
void append(std::string& bytes, const Plain& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// `buffers` maps an argument's index to that of its buffer, its dtype, and whether it is read-only.
py::bytes encode_call(py::handle kernel, py::handle config, const py::tuple& objects,
                      const py::dict& buffers) {
  to_kernel(kernel);
  std::string bytes;
  append(bytes, EncodedCall{{open_id(kernel)}, to_launch_config(config), objects.size()});
  const size_t values_start = bytes.size() + objects.size() * sizeof(gpucore_arg);
  std::string values;
  Operands operands(kernel, Operands::Use::queued);
  for (size_t index = 0; index < objects.size(); ++index) {
    gpucore_arg argument = gpucore_arg_tensor(nullptr);
    if (buffers.contains(index)) {
      const auto [buffer, dtype, read_only] =
          buffers[py::int_(index)].cast<std::tuple<uint64_t, py::object, bool>>();
      argument.value = buffer;
      argument.type = element_of(dtype).type;
      argument.flags = read_only ? GPUCORE_MEMORY_READ_ONLY : 0;
    } else {
      argument = operands.argument(objects[index], index + 1);
    }
    if (argument.kind == GPUCORE_ARG_ARRAY)
      refuse("argument %zu is an array that JAX does not own; convert it, as with jax.numpy.from_dlpack",
             index + 1);
    if (argument.data) {
      argument.offset = values_start + values.size();
      values.append(static_cast<const char*>(std::exchange(argument.data, nullptr)), argument.type.size);
    }
    append(bytes, argument);
  }
  bytes += values;
  bytes.resize((bytes.size() + 7) / 8 * 8);
  return bytes;
}

xla::Error* new_xla_error(const xla::CallFrame& frame, xla::ErrorCode code, const char* message) {
  xla::CreateError request{sizeof request, nullptr, message, code};
  return frame.api->create_error(&request);
}

xla::Error* to_xla_error(const xla::CallFrame& frame, gpucore_error* error) {
  if (!error) return nullptr;
  const int32_t kind = gpucore_error_kind(error);
  const xla::ErrorCode code = kind == GPUCORE_ERROR_ARGUMENT        ? xla::ErrorCode::invalid_argument
                              : kind == GPUCORE_ERROR_OUT_OF_MEMORY ? xla::ErrorCode::resource_exhausted
                                                                    : xla::ErrorCode::internal;
  xla::Error* const result = new_xla_error(frame, code, gpucore_error_message(error));
  gpucore_error_release(error);
  return result;
}

// One computation may run on several GPUs, and all of a call's buffers are on one.
gpucore_error* find_gpu(const xla::CallFrame& frame, int32_t& ordinal) {
  for (const xla::Buffers& buffers : {frame.outputs, frame.inputs}) {
    for (const xla::Buffer* buffer : std::span(buffers.all, buffers.count)) {
      gpucore_pointer_info info{sizeof info};
      if (auto* const error = gpucore_pointer_get_info(reinterpret_cast<uint64_t>(buffer->data), &info))
        return error;
      if (info.device == GPUCORE_NO_DEVICE) continue;
      ordinal = info.device;
      return nullptr;
    }
  }
  return nullptr;
}

gpucore_error* run_call(const xla::CallFrame& frame, dlpack::Device device, uint64_t stream) {
  const auto* const encoded =
      static_cast<const char*>(static_cast<const xla::Array*>(frame.attributes.all[0])->data);
  const auto& call = *reinterpret_cast<const EncodedCall*>(encoded);
  const auto* const first = reinterpret_cast<const gpucore_arg*>(encoded + sizeof call);
  std::vector<gpucore_arg> arguments(first, first + call.argument_count);
  std::vector<dlpack::Tensor> tensors;
  tensors.reserve(arguments.size());
  for (gpucore_arg& argument : arguments) {
    if (argument.kind == GPUCORE_ARG_TENSOR) {
      const auto index = static_cast<int64_t>(argument.value);
      const xla::Buffer& buffer = index < frame.inputs.count ? *frame.inputs.all[index]
                                                             : *frame.outputs.all[index - frame.inputs.count];
      tensors.push_back({buffer.data, device, static_cast<int32_t>(buffer.rank), {}, buffer.shape});
      argument.data = &tensors.back();
    } else if (argument.offset != 0) {
      argument.data = encoded + argument.offset;
    }
  }
  return gpucore_kernel_call(call.kernel, stream, &call.config, arguments.data(), arguments.size(), nullptr);
}

template <dlpack::DeviceType Platform>
xla::Error* handle_call(xla::CallFrame* frame) {
  if (frame->extensions && frame->extensions->type == xla::ExtensionType::metadata) {
    // What is used here is the same in each minor version so far.
    xla::Metadata& metadata = *reinterpret_cast<xla::MetadataExtension*>(frame->extensions)->metadata;
    metadata.version = {sizeof metadata.version, nullptr, 0, frame->api->version.minor};
    metadata.traits = xla::kCommandBufferCompatible;
    return nullptr;
  }
  dlpack::Device device{Platform, 0};
  uint64_t stream = GPUCORE_DEFAULT_STREAM;
  if constexpr (Platform == dlpack::DeviceType::cuda) {
    xla::GetStream request{sizeof request, nullptr, frame->context};
    if (xla::Error* const error = frame->api->get_stream(&request)) return error;
    if (gpucore_error* const error = find_gpu(*frame, device.id)) return to_xla_error(*frame, error);
    stream = reinterpret_cast<uint64_t>(request.stream);
  }
  try {
    return to_xla_error(*frame, run_call(*frame, device, stream));
  } catch (const std::bad_alloc& error) {
    return new_xla_error(*frame, xla::ErrorCode::resource_exhausted, error.what());
  }
}

template <dlpack::DeviceType Platform>
py::object handler_capsule() {
  return own(PyCapsule_New(reinterpret_cast<void*>(handle_call<Platform>), nullptr, nullptr));
}

}  // namespace

void bind_xla(py::module_& module) {
  module.def("encode_xla_call", encode_call);
  module.attr("XLA_CPU_HANDLER") = handler_capsule<dlpack::DeviceType::cpu>();
  module.attr("XLA_CUDA_HANDLER") = handler_capsule<dlpack::DeviceType::cuda>();
}

}  // namespace gpucore::python
