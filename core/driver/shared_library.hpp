// The library's only use of dlopen.
#pragma once

#include <optional>
#include <string>

namespace gpucore {

// A library that stays loaded until the process ends: NVIDIA's start threads and register exit handlers, so
// unloading one is never safe.
class SharedLibrary {
 public:
  // `name` is a path, or a versioned file name for the loader to search for. On failure `why_not` receives
  // the loader's message.
  static std::optional<SharedLibrary> open(const std::string& name, std::string& why_not);

  // The file that was loaded.
  std::string path() const;

  // Sets `function`, to null where the library has no such symbol. Returns whether it has.
  template <class Function>
  bool find(const char* symbol, Function*& function) const noexcept {
    function = reinterpret_cast<Function*>(address_of(symbol));
    return function != nullptr;
  }

  // Sets `function`, or fails as unavailable, naming the file and the symbol.
  template <class Function>
  void require(const char* symbol, Function*& function) const {
    if (!find(symbol, function)) fail_for_lack_of(symbol);
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* address_of(const char* symbol) const noexcept;
  [[noreturn]] void fail_for_lack_of(const char* symbol) const;

  void* handle_;
};

}  // namespace gpucore
