#include "tests/core/compile/fixture.hpp"

#include <filesystem>

#include "core/driver/nvrtc_installation.hpp"

namespace gpucore {

ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name) {
  if (const char* before = std::getenv(name)) before_ = before;
  value != nullptr ? setenv(name, value, 1) : unsetenv(name);
}

ScopedVariable::~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

FolderTest::FolderTest() : folder_(testing::TempDir() + "gpucore-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) fail(ErrorKind::io, "cannot create ", folder_);
}

FolderTest::~FolderTest() { std::filesystem::remove_all(folder_); }

std::string FolderTest::write(std::string_view name, std::string_view content) const {
  create_folders(parent_folder(path(name)));
  write_file_atomically(path(name), content, {.permissions = 0600, .durable = false});
  return path(name);
}

void CompileTest::SetUp() {
  try {
    choose_nvrtc();
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
}

void ToolkitHeaderTest::SetUp() {
  CompileTest::SetUp();
  if (!IsSkipped() && !choose_nvrtc().has_all_headers) GTEST_SKIP() << "the CUDA headers are not installed";
}

}  // namespace gpucore
