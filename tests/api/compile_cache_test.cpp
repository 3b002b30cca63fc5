#include <array>

#include "tests/api/compile_fixture.hpp"

namespace gpucore::test {
namespace {

class Cache : public CompileTest {
 protected:
  using Counts = std::array<uint64_t, 3>;

  // Hits, disk hits and misses.
  Counts counts() const {
    gpucore_compiler_stats stats{sizeof stats};
    must(gpucore_compiler_get_stats(compiler, &stats));
    return {stats.hits, stats.disk_hits, stats.misses};
  }

  gpucore_cache_info cache_info() const {
    gpucore_cache_info cache{sizeof cache};
    must(gpucore_compiler_get_cache_info(compiler, &cache));
    return cache;
  }

  uint32_t run(const std::string& expression) const {
    return result_of(compile(giving(expression).c_str(), &options));
  }
};

TEST_F(Cache, ServesFromMemoryThenFromDiskUntilCleared) {
  EXPECT_EQ(run("7") + run("7"), 14U);
  EXPECT_EQ(counts(), (Counts{1, 0, 1}));
  start_new_compiler();
  EXPECT_EQ(run("7"), 7U);
  EXPECT_EQ(counts(), (Counts{0, 1, 0}));

  const gpucore_cache_info cache = cache_info();
  EXPECT_EQ(cache.dir, path("cache"));
  EXPECT_EQ(cache.entries, 1U);
  EXPECT_EQ(cache.limit, kGiB);
  EXPECT_STREQ(cache.problem, "");
  ASSERT_OK(gpucore_compiler_clear_cache(compiler));
  EXPECT_EQ(cache_info().size, 0U);
  EXPECT_EQ(run("7"), 7U);
  EXPECT_EQ(counts(), (Counts{0, 1, 1}));
}

TEST_F(Cache, NeverRunsAStaleKernel) {
  write("outer.h", "#include \"inner.h\"");
  const std::string inner = write("inner.h", "#define N 1");
  const std::string file = write("k.cu", "#include \"outer.h\"\n" + giving("N"));
  EXPECT_EQ(result_of(compile_file(file)), 1U);
  const auto stamp = std::filesystem::last_write_time(inner);
  for (const uint32_t value : {2U, 3U}) {
    write("inner.h", "#define N " + std::to_string(value));
    std::filesystem::last_write_time(inner, stamp);
    EXPECT_EQ(result_of(compile_file(file)), value);
    start_new_compiler();
  }
}

TEST_F(Cache, RebuildsAnEntryThatWasCutShort) {
  run("7");
  const auto entry = std::filesystem::directory_iterator(path("cache"))->path();
  std::filesystem::resize_file(entry, std::filesystem::file_size(entry) / 2);
  for (const Counts& expected : {Counts{0, 0, 1}, Counts{0, 1, 0}}) {
    start_new_compiler();
    EXPECT_EQ(run("7"), 7U);
    EXPECT_EQ(counts(), expected);
  }
}

TEST_F(Cache, StaysWithinItsLimit) {
  run("1");
  const uint64_t limit = cache_info().size * 5 / 2;
  start_new_compiler({.disk_limit = limit});
  EXPECT_EQ(run("2") + run("3"), 5U);
  EXPECT_EQ(cache_info().entries, 2U);
  EXPECT_LE(cache_info().size, limit);
}

TEST_F(Cache, SaysWhyItKeepsNothing) {
  const std::string file = write("file", "");
  start_new_compiler({.cache_dir = file.c_str()});
  EXPECT_EQ(run("7"), 7U);
  EXPECT_TRUE(std::string_view(cache_info().problem).starts_with("cannot create the folder " + file));
  start_new_compiler({.no_disk_cache = 1});
  EXPECT_EQ(run("7"), 7U);
  EXPECT_STREQ(cache_info().problem, "the disk cache is turned off");
  EXPECT_FALSE(std::filesystem::exists(path("cache")));
}

TEST_F(Cache, AReleasedCompilerIsRefused) {
  compiler.reset();
  Module module;
  EXPECT_FAILS(gpucore_module_compile(context, "", &options, module.out()), HANDLE, "compiler");
}

}  // namespace
}  // namespace gpucore::test
