#include "core/launch/launch.hpp"

#include "core/support/arithmetic.hpp"
#include "core/support/error.hpp"

namespace gpucore {
namespace {

using Dimensions = LaunchConfig::Dimensions;

constexpr uint64_t kPortableClusterBlocks = 8;
constexpr uint64_t kMostClusterBlocks = 16;

// Each factor has been checked against its limit, so this cannot overflow.
uint64_t volume(const Dimensions& size) { return size[0] * size[1] * size[2]; }

[[noreturn, gnu::cold]] void refuse_dimensions(const char* what, const Dimensions& size,
                                               const Dimensions& limit) {
  refuse("a ", what, " of (", join(size), ") is too large; the most is (", join(limit), ")");
}

void check_dimensions(const char* what, const Dimensions& size, const Dimensions& limit) {
  if (size[0] > limit[0] || size[1] > limit[1] || size[2] > limit[2]) refuse_dimensions(what, size, limit);
}

[[gnu::noinline]] void check_cluster(const Stream& stream, Kernel& kernel, const LaunchConfig& config) {
  if (!stream.device().limits().clusters) {
    fail(ErrorKind::unavailable, stream.device().id(),
         " has no thread-block clusters; they need architecture 90 or later");
  }
  const Dimensions& cluster = config.cluster[0] != 0 ? config.cluster : kernel.required_cluster();
  if (kernel.required_cluster()[0] != 0 && cluster != kernel.required_cluster()) {
    refuse("the cluster (", join(cluster), ") is not the kernel's __cluster_dims__ (",
           join(kernel.required_cluster()), "); leave it out");
  }
  check_dimensions("cluster", cluster, {kMostClusterBlocks, kMostClusterBlocks, kMostClusterBlocks});
  const uint64_t blocks = volume(cluster);
  const uint64_t most = std::min<uint64_t>(kMostClusterBlocks, stream.sm_count());
  if (blocks > most)
    refuse("a cluster of ", blocks, " blocks is too large; this stream's ", stream.sm_count(),
           " SMs run at most ", most);
  for (size_t axis = 0; axis < 3; ++axis) {
    if (config.grid[axis] % cluster[axis] == 0) continue;
    refuse("the grid (", join(config.grid), ") is no multiple of the cluster (", join(cluster), ")");
  }
  if (blocks > kPortableClusterBlocks) kernel.allow_large_clusters();
}

[[gnu::noinline]] void check_cooperative(const Stream& stream, Kernel& kernel, const LaunchConfig& config) {
  if (!stream.device().limits().cooperative)
    fail(ErrorKind::unavailable, stream.device().id(), " has no cooperative launch");
  const uint64_t per_sm = kernel.blocks_per_sm(volume(config.block), config.shared_bytes);
  if (volume(config.grid) <= per_sm * stream.sm_count()) return;
  refuse("a cooperative launch needs all of its ", volume(config.grid),
         " blocks to run at once, but this stream's ", stream.sm_count(), " SMs hold ",
         per_sm * stream.sm_count(), " (", per_sm, " each); use a smaller grid");
}

void check_config(const Stream& stream, Kernel& kernel, const LaunchConfig& config) {
  const Device& device = stream.device();
  device.check_health();
  if (&kernel.device() != &device) {
    refuse("the kernel is loaded on ", kernel.device().id(), " and the stream is on ", device.id(),
           "; compile it in that context");
  }
  check_dimensions("grid", config.grid, device.limits().grid);
  check_dimensions("block", config.block, device.limits().block);
  kernel.check_block_threads(volume(config.block));
  kernel.allow_shared_bytes(config.shared_bytes);
  if ((config.cluster[0] | kernel.required_cluster()[0]) != 0) check_cluster(stream, kernel, config);
  if (config.cooperative) check_cooperative(stream, kernel, config);
}

cu::Result enqueue_launch(const Kernel& kernel, const LaunchConfig& config, void** arguments,
                          cu::Stream stream) {
  const cu::Driver& driver = kernel.device().driver();
  const auto narrow = [](uint64_t value) { return static_cast<unsigned>(value); };
  const auto [grid_x, grid_y, grid_z] = config.grid;
  const auto [block_x, block_y, block_z] = config.block;
  if (config.cluster[0] == 0 && !config.cooperative) {
    return driver.cuLaunchKernel(kernel.native(), narrow(grid_x), narrow(grid_y), narrow(grid_z),
                                 narrow(block_x), narrow(block_y), narrow(block_z),
                                 narrow(config.shared_bytes), stream, arguments, nullptr);
  }
  std::array<cu::LaunchAttribute, 2> attributes{};
  cu::LaunchConfig native{{narrow(grid_x), narrow(grid_y), narrow(grid_z)},
                          {narrow(block_x), narrow(block_y), narrow(block_z)},
                          narrow(config.shared_bytes),
                          stream,
                          attributes.data(),
                          0};
  if (config.cooperative) attributes[native.attribute_count++] = {cu::LaunchAttributeId::cooperative, {1}};
  if (const auto [x, y, z] = config.cluster; x != 0) {
    attributes[native.attribute_count++] = {cu::LaunchAttributeId::cluster_dimension,
                                            {narrow(x), narrow(y), narrow(z)}};
  }
  return driver.cuLaunchKernelEx(&native, kernel.native(), arguments, nullptr);
}

void submit_launch(Stream& stream, Kernel& kernel, const LaunchConfig& config, void** arguments,
                   const Work& work) {
  check_config(stream, kernel, config);
  if (config.grid[0] == 0) return;
  stream.submit(work, [&](cu::Stream native) { return enqueue_launch(kernel, config, arguments, native); });
}

}  // namespace

LaunchConfig LaunchConfig::for_elements(uint64_t count, uint64_t block_threads) {
  constexpr uint64_t kMostBlockThreads = 1024;
  constexpr uint64_t kMostBlocks = INT32_MAX;
  if (block_threads == 0 || block_threads > kMostBlockThreads) {
    refuse("a block of ", static_cast<int64_t>(block_threads), " threads is impossible; use 1 to ",
           kMostBlockThreads);
  }
  if (count > INT64_MAX)
    refuse("a count of ", static_cast<int64_t>(count), " elements is negative or has overflowed");
  const uint64_t blocks = divide_up(count, block_threads);
  if (blocks > kMostBlocks) {
    refuse(count, " elements need ", blocks, " blocks of ", block_threads,
           " threads, and a grid has at most ", kMostBlocks, "; let each thread take several elements");
  }
  return {.grid = {blocks, 1, 1}, .block = {block_threads, 1, 1}};
}

void launch(Stream& stream, const LaunchConfig& config, Arguments& arguments) {
  Kernel& kernel = arguments.kernel();
  submit_launch(stream, kernel, config, arguments.pointers(),
                {"launching a kernel", arguments.uses(), &kernel});
}

void launch_builtin(Stream& stream, Kernel& kernel, const LaunchConfig& config, void** arguments, Uses uses) {
  submit_launch(stream, kernel, config, arguments, {"launching a built-in kernel", uses});
}

}  // namespace gpucore
