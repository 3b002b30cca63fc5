#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "core/compile/cache/disk_cache.hpp"
#include "core/compile/cache/memory_cache.hpp"
#include "tests/core/compile/fixture.hpp"

namespace gpucore {
namespace {

class Caching : public CompileTest {
 protected:
  // What a later process finds: "hit" or "miss".
  std::string on_disk(const CompileRequest& request, std::string_view architecture = "compute_80") const {
    Compiler later({.cache_dir = path("cache")});
    later.compile(request, architecture);
    return later.stats().disk_hits == 1 ? "hit" : "miss";
  }

  std::string only_entry() const { return "cache/" + list_folder(path("cache")).at(0); }
};

TEST_F(Caching, CountsHitsDiskHitsAndMisses) {
  const auto first = compile({.source = kSaxpy});
  EXPECT_EQ(compile({.source = kSaxpy}), first);
  Compiler later({.cache_dir = path("cache")});
  EXPECT_EQ(save_program(*later.compile({.source = kSaxpy}, "compute_80")), save_program(*first));
  const auto counts = [](const Compiler& compiler) {
    return std::vector{compiler.stats().hits, compiler.stats().disk_hits, compiler.stats().misses};
  };
  EXPECT_THAT(counts(compiler_), ElementsAre(1, 0, 1));
  EXPECT_THAT(counts(later), ElementsAre(0, 1, 0));

  const CacheInfo info = compiler_.cache_info();
  EXPECT_EQ(info.entries, 1U);
  EXPECT_EQ(info.bytes, file_status(path(only_entry()))->size);
  EXPECT_EQ(info.problem, "");
  EXPECT_EQ(file_status(path("cache"))->permissions, 0700U);

  write("cache/notes.txt", "not the cache's");
  compiler_.clear();
  EXPECT_THAT(list_folder(path("cache")), ElementsAre("notes.txt"));
  EXPECT_NE(compile({.source = kSaxpy}), first);
}

TEST_F(Caching, EveryPartOfARequestCounts) {
  const std::string source = "template <int> __global__ void k() {}\n#include \"a.h\"";
  const std::vector<CompileRequest::Header> headers{{"a.h", ""}};
  const std::vector<CompileRequest> requests{
      {.source = source, .headers = headers},
      {.source = source + " ", .headers = headers},
      {.source = source, .name = "other.cu", .headers = headers},
      {.source = source, .options = {"--use_fast_math"}, .headers = headers},
      {.source = source, .macros = {"A"}, .headers = headers},
      {.source = source, .headers = {{"a.h", " "}}},
      {.source = source, .headers = headers, .kernels = {"k<1>"}}};
  for (const auto& request : requests) compile(request);
  compile(requests[0], "compute_86");
  compile(requests[0], "sm_80");
  EXPECT_EQ(compiler_.stats().misses, requests.size() + 2);
}

TEST_F(Caching, NoticesAnEditThatKeepsSizeAndTimeStamp) {
  write("outer.h", "#include \"inner.h\"");
  const std::string inner = write("inner.h", "#define N 2");
  const CompileRequest request{.path =
                                   write("k.cu", "#include \"outer.h\"\n__global__ void k(float (*)[N]) {}")};
  EXPECT_EQ(signature_of_k(request), "k(float2*)");
  const auto stamp = std::filesystem::last_write_time(inner);
  write("inner.h", "#define N 3");
  std::filesystem::last_write_time(inner, stamp);
  EXPECT_EQ(on_disk(request), "miss");
  EXPECT_EQ(signature_of_k(request), "k(float3*)");
}

TEST_F(Caching, NoticesAHeaderThatNowComesFirst) {
  write("second/t.h", "typedef int T;");
  const CompileRequest request{.source = "#include <t.h>\n__global__ void k(T) {}",
                               .include_dirs = {path("first"), path("second")}};
  EXPECT_EQ(signature_of_k(request), "k(int)");
  write("first/t.h", "typedef char T;");
  EXPECT_EQ(signature_of_k(request), "k(char)");
}

TEST_F(Caching, AnyDamageMeansARebuild) {
  compile({.source = "__global__ void other() {}"});
  const std::string of_other_key = read_file(path(only_entry()), 1 << 20);
  compiler_.clear();
  compile({.source = kSaxpy});
  const std::string whole = read_file(path(only_entry()), 1 << 20);
  std::string flipped = whole;
  flipped[whole.size() * 3 / 4] ^= 1;
  for (const std::string& damaged :
       {std::string(), whole.substr(0, whole.size() / 2), flipped, whole + "x", of_other_key}) {
    write(only_entry(), damaged);
    EXPECT_EQ(on_disk({.source = kSaxpy}), "miss");
    EXPECT_EQ(on_disk({.source = kSaxpy}), "hit");
  }
}

TEST_F(Caching, WhatOthersCanWriteIsNotTrusted) {
  compile({.source = kSaxpy});
  chmod(path("cache").c_str(), 0777);
  EXPECT_EQ(on_disk({.source = kSaxpy}), "miss");
  EXPECT_THAT(compiler_.cache_info().problem, HasSubstr("chmod 700"));
  chmod(path("cache").c_str(), 0755);
  EXPECT_EQ(on_disk({.source = kSaxpy}), "hit");
  chmod(path(only_entry()).c_str(), 0666);
  EXPECT_EQ(on_disk({.source = kSaxpy}), "miss");
}

TEST_F(Caching, AnUnusableFolderNeverStopsACompile) {
  const ScopedVariable no_setting("GPUCORE_CACHE_DIR", nullptr);
  const ScopedVariable no_xdg("XDG_CACHE_HOME", nullptr);
  const auto problem_with_home = [](const char* home) {
    const ScopedVariable scoped("HOME", home);
    Compiler compiler;
    EXPECT_EQ(compiler.compile({.source = kSaxpy}, "compute_80")->kernels.size(), 1U);
    return compiler.cache_info().problem;
  };
  EXPECT_THAT(problem_with_home(nullptr), HasSubstr("HOME"));
  EXPECT_THAT(problem_with_home(write("file", "").c_str()), HasSubstr("Not a directory"));
  EXPECT_THAT(problem_with_home("/proc/self"), HasSubstr("cannot create the folder /proc/self/.cache"));
  EXPECT_EQ(problem_with_home(folder_.c_str()), "");
  EXPECT_EQ(list_folder(path(".cache/gpucore")).size(), 1U);
}

TEST_F(Caching, AFailedWriteLeavesNothingBehind) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tiny{100, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tiny);
  const bool compiled = attempt([&] { compile({.source = kSaxpy}); });
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(compiled);
  EXPECT_THAT(compiler_.cache_info().problem, HasSubstr("File too large"));
  EXPECT_THAT(list_folder(path("cache")), ElementsAre());
}

TEST_F(Caching, ProcessesMayRaceDieAndLoseTheFolder) {
  toolchain_info();
  std::vector<pid_t> children(16);
  for (pid_t& child : children) {
    child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) _exit(attempt([&] { compile({.source = kSaxpy})->kernel("saxpy"); }) ? 0 : 1);
  }
  kill(children.back(), SIGKILL);
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_TRUE(status == 0 || child == children.back());
    std::error_code refilled;
    std::filesystem::remove_all(path("cache"), refilled);
  }
  EXPECT_EQ(on_disk({.source = kSaxpy}), "miss");
  EXPECT_EQ(on_disk({.source = kSaxpy}), "hit");
}

TEST_F(Caching, EitherCacheCanBeTurnedOff) {
  Compiler neither({.cache_dir = path("cache"), .disk_limit = 0, .memory_limit = 0});
  EXPECT_NE(neither.compile({}, "compute_80"), neither.compile({}, "compute_80"));
  EXPECT_THAT(neither.cache_info().problem, HasSubstr("turned off"));
  EXPECT_FALSE(is_folder(path("cache")));
}

CacheEntry entry_of_10_kb(char letter) {
  return {.key = std::string(10'000, letter),
          .program = read_program(".version 8.0\n.target sm_80\n.address_size 64\n")};
}

using Eviction = FolderTest;

TEST_F(Eviction, FromDiskTakesTheLeastRecentlyUsed) {
  DiskCache cache(path("cache"), 36'000);
  for (const char letter : {'a', 'b', 'c'}) cache.store(entry_of_10_kb(letter));
  const auto abandoned = write("cache/.1.unfinished", "");
  std::filesystem::last_write_time(abandoned,
                                   std::filesystem::last_write_time(abandoned) - std::chrono::hours(1));
  const auto in_progress = write("cache/.2.unfinished", "");
  EXPECT_TRUE(cache.find(entry_of_10_kb('a').key));
  cache.store(entry_of_10_kb('d'));
  for (const char letter : {'a', 'b', 'c', 'd'}) {
    EXPECT_EQ(cache.find(entry_of_10_kb(letter).key).has_value(), letter != 'b') << letter;
  }
  EXPECT_FALSE(is_file(abandoned));
  EXPECT_TRUE(is_file(in_progress));
}

TEST_F(Eviction, KeepsALargeCacheWithinItsLimit) {
  DiskCache cache(path("cache"), 8'000'000);
  auto entry = entry_of_10_kb('a');
  for (int index = 0; index < 900; ++index) {
    entry.key.replace(0, 4, text(1000 + index));
    cache.store(entry);
  }
  EXPECT_LE(cache.usage().bytes, 8'000'000U);
  EXPECT_GE(cache.usage().bytes, 7'000'000U);
}

TEST_F(Eviction, FromMemoryTakesTheLeastRecentlyUsed) {
  MemoryCache cache(36'000);
  for (const char letter : {'a', 'b', 'c', 'a', 'd'})
    cache.store(std::make_shared<CacheEntry>(entry_of_10_kb(letter)));
  EXPECT_EQ(cache.find(entry_of_10_kb('b').key), nullptr);
  EXPECT_NE(cache.find(entry_of_10_kb('c').key), nullptr);
  cache.store(std::make_shared<CacheEntry>(entry_of_10_kb('e')));
  EXPECT_EQ(cache.find(entry_of_10_kb('a').key), nullptr);
  EXPECT_EQ(cache.bytes(), 3 * entry_of_10_kb('a').size_in_memory());
}

}  // namespace
}  // namespace gpucore
