#include "tests/abuse/tour.hpp"

namespace gpucore::test {
namespace {

void kernels(Tour& tour) {
  Opened gpu(tour);
  gpu.load_kernel();
  Buffer bias;
  STEP(gpucore_module_get_variable(gpu.module, "bias", bias.out()));
  STEP(gpucore_stream_fill_buffer(gpu.stream, bias, 0, 1, "\x01", 1));
  RELEASE(buffer, bias);
  uint32_t threads = 0;
  STEP(gpucore_kernel_get_occupancy(gpu.kernel, 64, 0, &threads));
  int32_t carveout = 0;
  const char* ptx = nullptr;
  STEP(gpucore_kernel_set_shared_carveout(gpu.kernel, GPUCORE_DEFAULT_CARVEOUT));
  STEP(gpucore_kernel_get_shared_carveout(gpu.kernel, &carveout));
  STEP(gpucore_kernel_get_ptx(gpu.kernel, &ptx));

  Program program;
  Module reloaded;
  const void* image = nullptr;
  uint64_t size = 0;
  STEP(gpucore_module_get_program(gpu.module, program.out()));
  STEP(gpucore_program_get_ptx(program, &ptx));
  STEP(gpucore_program_serialize(program, &image, &size));
  STEP(gpucore_module_load(gpu.context, image, size, reloaded.out()));
  RELEASE(module, reloaded);
  Program read;
  gpucore_module_info module{sizeof module};
  gpucore_parameter_info parameter{sizeof parameter};
  STEP(gpucore_program_load(image, size, read.out()));
  STEP(gpucore_module_retain(gpu.module, reloaded.out()));
  RELEASE(module, reloaded);
  STEP(gpucore_kernel_get_module(gpu.kernel, reloaded.out()));
  STEP(gpucore_module_get_info(reloaded, &module));
  STEP(gpucore_kernel_get_parameter(gpu.kernel, 1, &parameter));

  const Buffer buffer = gpu.upload({1, 2});
  gpu.scale(gpu.stream, buffer, 10, 64 * kKiB);
  RELEASE(kernel, gpu.kernel);
  gpu.expect(buffer, {11, 21});
  gpu.close();
}

void calls_elsewhere(Tour& tour) {
  static Words host(1);
  host[0] = 0;
  Opened first(tour, 0);
  Opened second(tour, 1);
  STEP(gpucore_module_compile(first.context, kAssigningSource, nullptr, first.module.out()));
  STEP(gpucore_module_get_kernel(first.module, "assign", first.kernel.out()));
  const Buffer buffer = second.upload({7});
  const Tensor tensor(host);
  const gpucore_arg args[] = {tensor.arg(), gpucore_arg_buffer(buffer)};
  const gpucore_launch_config config = grid_of(1, 1);
  STEP(gpucore_kernel_call(first.kernel, GPUCORE_DEFAULT_STREAM, &config, args, 2, nullptr));
  require(host[0] == 7, "a call did not wait for its kernel");
  first.close();
  second.close();
}

void disk_cache(Tour& tour) {
  Opened gpu(tour);
  Compiler compiler;
  Program program;
  gpucore_compile_options options{sizeof options};
  STEP(gpucore_compiler_create(nullptr, compiler.out()));
  options.compiler = compiler;
  STEP(gpucore_program_compile(kSource, "compute_80", &options, program.out()));
  const char* name = nullptr;
  const char* signature = nullptr;
  STEP(gpucore_program_describe_kernel(program, 0, &name, &signature));
  require(std::strcmp(name, "scale") == 0, "wrong kernel");
  RELEASE(program, program);
  RELEASE(compiler, compiler);
  gpu.close();
}

void tensor_maps(Tour& tour) {
  constexpr std::string_view kTakesMap =
      ".version 8.0\n.target sm_90\n.address_size 64\n.shared .align 128 .b8 box[16];\n"
      ".entry put(.param .align 64 .b8 map[128]) { .reg .b64 at; st.shared.v4.b32 [box], {5, 6, 7, 8};"
      "fence.proxy.async; mov.b64 at, map; cvta.param.u64 at, at;"
      "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [at, {4}], [box];"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; }";
  const Setting hopper("GPUCORE_CPU_ARCH", "90");
  Opened gpu(tour);
  STEP(gpucore_module_load_cancellable(gpu.context, kTakesMap.data(), kTakesMap.size(), nullptr,
                                       gpu.module.out()));
  STEP(gpucore_module_get_kernel(gpu.module, "put", gpu.kernel.out()));
  const Buffer buffer = gpu.upload({1, 2, 3, 4, 0, 0, 0, 0});
  const gpucore_array array{.buffer = buffer,
                            .type = gpucore_type_of(GPUCORE_KIND_UINT, 4),
                            .rank = 1,
                            .shape = {8},
                            .strides = {4}};
  const int64_t box = 4;
  Owned<gpucore_tensor_map, gpucore_tensor_map_release> map;
  const Tensor foreign(reinterpret_cast<void*>(address_of(buffer)), {dlpack::DeviceType::cuda, 0}, {8});
  gpucore_tensor_map_info info{sizeof info};
  gpucore_array_extent extent{sizeof extent};
  STEP(gpucore_tensor_map_create_foreign(static_cast<const dlpack::Tensor*>(&foreign), array.type, &box, 1,
                                         nullptr, map.out()));
  STEP(gpucore_tensor_map_get_info(map, &info));
  STEP(gpucore_array_get_extent(&array, &extent));
  require(info.box_bytes == 16 && extent.size == 32, "wrong sizes");
  STEP(gpucore_tensor_map_create(&array, &box, 1, nullptr, map.out()));
  const gpucore_launch_config config = grid_of(1, 1);
  const gpucore_arg argument = gpucore_arg_tensor_map(map);
  STEP(gpucore_stream_launch(gpu.stream, gpu.kernel, &config, &argument, 1));
  RELEASE(tensor_map, map);
  gpu.expect(buffer, {1, 2, 3, 4, 5, 6, 7, 8});
  gpu.close();
}

TOUR(Kernels, Leg{"TensorMaps", tensor_maps, 7}, Leg{"Kernels", kernels},
     Leg{"CallsElsewhere", calls_elsewhere}, Leg{"DiskCache", disk_cache});

}  // namespace
}  // namespace gpucore::test
