// The core's one exception type. capi/ turns it into a gpucore_error.
#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/support/error_details.hpp"
#include "core/support/text.hpp"

namespace gpucore {

// The values are those of the public GPUCORE_ERROR_* constants.
enum class ErrorKind : int32_t {
  argument = 1,       // The caller asked for something wrong.
  handle = 2,         // A null, stale or wrongly typed handle.
  compile = 3,        // Source or an image that cannot be built or loaded.
  out_of_memory = 4,  // Device, pinned or ordinary memory.
  device_fault = 5,   // A kernel faulted; the context is lost.
  unavailable = 6,    // No driver, device, NVRTC or capability.
  timeout = 7,
  interrupted = 8,
  io = 9,
  driver = 10,  // Any other failure that the driver reports.
  internal = 11,
  hazard = 12,  // A check has found something; the context lives on.
};

class Error : public std::runtime_error {
 public:
  // The values are those of the public GPUCORE_ERROR_IS_* constants.
  enum Flag : uint32_t { is_mismatch = 1, is_partial = 2, is_repeated = 4, is_suspended = 256 };

  Error(ErrorKind kind, const std::string& message, int32_t driver_code = 0, uint32_t flags = 0)
      : std::runtime_error(message), kind_(kind), driver_code_(driver_code), flags_(flags) {}
  Error(ErrorKind kind, const std::string& message, ErrorDetails details) : Error(kind, message) {
    details_ = std::make_shared<ErrorDetails>(std::move(details));
  }

  ErrorKind kind() const noexcept { return kind_; }
  int32_t driver_code() const noexcept { return driver_code_; }
  uint32_t flags() const noexcept { return flags_; }
  // Null if there are none.
  const std::shared_ptr<const ErrorDetails>& details() const noexcept { return details_; }

  // Lets `change` add to the details. Where there is no memory for that, the error goes without.
  template <class Change>
  void describe(Change&& change) noexcept {
    try {
      auto changed = std::make_shared<ErrorDetails>(details_ ? *details_ : ErrorDetails{});
      change(*changed);
      details_ = std::move(changed);
    } catch (const std::exception&) {
      return;
    }
  }

  // The same error in other words, or with more flags.
  Error retold(const std::string& message, uint32_t more_flags = 0) const {
    Error error(kind_, message, driver_code_, flags_ | more_flags);
    error.details_ = details_;
    return error;
  }

 private:
  ErrorKind kind_;
  int32_t driver_code_;
  uint32_t flags_;
  std::shared_ptr<const ErrorDetails> details_;  // Shared, so that copying an error cannot throw.
};

// The same mark where there is no memory for a message.
struct PartialBadAlloc : std::bad_alloc {};

// Throws an Error whose message is the concatenated parts: the cause first, then the way out.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, text(parts...));
}

// The same for an error with details.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail_about(ErrorKind kind, ErrorDetails details,
                                                       const Parts&... parts) {
  throw Error(kind, text(parts...), std::move(details));
}

// The commonest failure: the caller's mistake.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  fail(ErrorKind::argument, parts...);
}

// Runs the rest of a call that has already queued work, and marks any failure as partial.
template <class Action>
void after_queueing(Action&& action) {
  try {
    action();
  } catch (const Error& error) {
    throw error.retold(error.what(), Error::is_partial);
  } catch (const std::bad_alloc&) {
    throw PartialBadAlloc();
  }
}

// Runs clean-up that has nobody to report a failure to. Returns whether it succeeded.
template <class Action>
bool attempt(Action&& action) noexcept {
  try {
    action();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace gpucore
