#include "core/driver/result.hpp"

#include "core/support/error.hpp"

namespace gpucore::cu {
namespace {

ErrorKind kind_of(Result result) {
  if (is_fault(result)) return ErrorKind::device_fault;
  switch (result) {
    case Result::out_of_memory:
      return ErrorKind::out_of_memory;
    case Result::invalid_image:
    case Result::no_binary_for_gpu:
    case Result::invalid_ptx:
    case Result::unsupported_ptx_version:
    case Result::invalid_source:
      return ErrorKind::compile;
    case Result::launch_out_of_resources:
    case Result::cooperative_launch_too_large:
    case Result::invalid_cluster_size:
      return ErrorKind::argument;
    case Result::device_unavailable:
    case Result::peer_access_unsupported:
    case Result::not_supported:
      return ErrorKind::unavailable;
    default:
      return ErrorKind::driver;
  }
}

}  // namespace

bool is_fault(Result result) noexcept {
  switch (result) {
    case Result::ecc_uncorrectable:
    case Result::illegal_address:
    case Result::launch_timeout:
    case Result::assertion:
    case Result::hardware_stack_error:
    case Result::illegal_instruction:
    case Result::misaligned_address:
    case Result::invalid_address_space:
    case Result::invalid_pc:
    case Result::launch_failed:
      return true;
    default:
      return false;
  }
}

std::string describe(const Driver& driver, Result result) {
  const char* name = nullptr;
  const char* description = nullptr;
  driver.cuGetErrorName(result, &name);
  driver.cuGetErrorString(result, &description);
  if (name == nullptr || description == nullptr) return text("CUDA error ", static_cast<int>(result));
  return text(name, " (", description, ")");
}

void fail(const Driver& driver, Result result, std::string_view action) {
  const std::string reason = driver.explain_failure != nullptr ? driver.explain_failure() : "";
  throw Error(kind_of(result),
              text(action, " failed with ", describe(driver, result), reason.empty() ? "" : ": ", reason),
              static_cast<int32_t>(result));
}

}  // namespace gpucore::cu
