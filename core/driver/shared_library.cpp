#include "core/driver/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "core/support/error.hpp"

namespace gpucore {

std::optional<SharedLibrary> SharedLibrary::open(const std::string& name, std::string& why_not) {
  if (void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) return SharedLibrary(handle);
  const char* message = dlerror();
  why_not = message != nullptr ? message : name + " cannot be loaded";
  return std::nullopt;
}

std::string SharedLibrary::path() const {
  link_map* entry = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, &entry) == 0 ? entry->l_name : "";
}

void* SharedLibrary::address_of(const char* symbol) const noexcept { return dlsym(handle_, symbol); }

void SharedLibrary::fail_for_lack_of(const char* symbol) const {
  fail(ErrorKind::unavailable, path(), " has no function ", symbol, "; install a newer version of it");
}

}  // namespace gpucore
