#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "tests/api/fixture/fixture.hpp"

namespace gpucore::test {

// One line: a kernel named `give`, which stores a value.
inline std::string giving(const std::string& expression) {
  return "extern \"C\" __global__ void give(unsigned* out) { *out = " + expression + "; }";
}

inline std::string content_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// A private folder, and options that name a compiler whose cache lies in it.
class CompileTest : public DeviceTest {
 protected:
  CompileTest() {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot create " + folder_);
    start_new_compiler();
  }
  ~CompileTest() override { std::filesystem::remove_all(folder_); }

  // Like a new process, it has only the disk cache.
  void start_new_compiler(gpucore_compiler_options settings = {}) {
    const std::string cache = path("cache");
    settings.struct_size = sizeof settings;
    if (settings.cache_dir == nullptr) settings.cache_dir = cache.c_str();
    must(gpucore_compiler_create(&settings, compiler.out()));
    options.compiler = compiler;
  }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }

  // Returns the file's path.
  std::string write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

  Module compile_file(const std::string& file) const {
    Module module;
    must(gpucore_module_compile_file(context, file.c_str(), &options, module.out()));
    return module;
  }

  // What the module's `give` stores.
  uint32_t result_of(gpucore_module module) const {
    const Buffer out = allocate(stream, sizeof(uint32_t));
    must(launch(stream, kernel_of(module, "give"), grid_of(1, 1), {gpucore_arg_buffer(out)}));
    return download(stream, out).at(0);
  }

  Compiler compiler;
  gpucore_compile_options options{sizeof options};

 private:
  std::string folder_ = testing::TempDir() + "gpucore-XXXXXX";
};

}  // namespace gpucore::test
