#include "core/compile/source/standard_headers.hpp"

#include <filesystem>
#include <map>

#include "core/support/files.hpp"
#include "tests/core/compile/fixture.hpp"

namespace gpucore {
namespace {

namespace fs = std::filesystem;

TEST(BuiltInHeaders, AreExactlyTheFilesOfTheirFolders) {
  std::map<std::string, std::string> files;
  for (const fs::path folder :
       {GPUCORE_TESTS_DIR "/../kernels/standard", GPUCORE_TESTS_DIR "/../kernels/include"}) {
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file())
        files[entry.path().lexically_relative(folder)] = read_file(entry.path(), entry.file_size());
    }
  }
  std::map<std::string, std::string> built_in;
  for (const auto& header : built_in_headers()) built_in.emplace(header.name, header.text);
  EXPECT_EQ(built_in, files);
}

TEST(BuiltInHeaders, AreImpliedByWhatTheyDeclareAndNotByTheirComments) {
  EXPECT_EQ(implied_header_for("uint_fast16_t"), "stdint.h");
  EXPECT_EQ(implied_header_for("sqrtf"), "math.h");
  EXPECT_EQ(implied_header_for("uint"), "sys/types.h");
  EXPECT_EQ(implied_header_for("PRIu64"), "");  // nvcc does not include <inttypes.h> unasked.
  EXPECT_EQ(implied_header_for("NVRTC"), "");
}

}  // namespace
}  // namespace gpucore
