#include "core/ptx/syntax/names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <new>

namespace gpucore::ptx {

std::string readable_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  int status = 0;
  const std::unique_ptr<char, void (*)(void*)> declaration(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, &status), std::free);
  if (status == -1) throw std::bad_alloc();
  return declaration ? declaration.get() : symbol;
}

}  // namespace gpucore::ptx
