// Reals of one and two bytes keep their types, from a kernel's source and a tensor to the check of a launch.
#include "tests/api/fixture/foreign.hpp"

namespace gpucore::test {
namespace {

constexpr const char* kShortRealSource = R"(
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
template <class T> __global__ void widen(float* out, const T* in) { *out = float(*in); }
extern "C" __global__ void by_value(unsigned char* out, __nv_fp8_e4m3 value) { *out = value.__x; })";

struct Instance {
  const char* name;
  gpucore_type type;
  uint16_t one_and_a_half;
};

constexpr Instance kInstances[] = {{"widen<__half>", {GPUCORE_KIND_FLOAT, 0, 2}, 0x3E00},
                                   {"widen<__nv_bfloat16>", {GPUCORE_KIND_BFLOAT, 0, 2}, 0x3FC0},
                                   {"widen<__nv_fp8_e4m3>", {GPUCORE_KIND_FLOAT8_E4M3FN, 0, 1}, 0x3C},
                                   {"widen<__nv_fp8_e5m2>", {GPUCORE_KIND_FLOAT8_E5M2, 0, 1}, 0x3E}};

// DLPack's codes for float8 are in the order of the kinds.
dlpack::DataType data_type_of(uint16_t float8_kind) {
  return {static_cast<dlpack::TypeCode>(float8_kind - GPUCORE_KIND_FLOAT8_E3M4 + 7), 8, 1};
}

using Float8Test = DeviceTest;

TEST_F(Float8Test, EachKindGoesOutAndComesInUnderItsOwnCode) {
  const Buffer buffer = allocate(stream, 4);
  const int64_t length = 4;
  for (uint16_t kind = GPUCORE_KIND_FLOAT8_E3M4; kind <= GPUCORE_KIND_FLOAT8_E8M0FNU; ++kind) {
    gpucore_array array;
    EXPECT_FAILS(gpucore_array_init(&array, gpucore_type_of(kind, 2), &length, 1, nullptr), ARGUMENT);
    ASSERT_OK(gpucore_array_init(&array, gpucore_type_of(kind, 1), &length, 1, nullptr));
    array.buffer = buffer;
    void* exported = nullptr;
    ASSERT_OK(gpucore_array_to_dlpack(&array, GPUCORE_UNKNOWN_STREAM, 0, &exported));
    const auto& managed = *static_cast<dlpack::ManagedTensorVersioned*>(exported);
    EXPECT_EQ(managed.tensor.dtype.code, data_type_of(kind).code);
    EXPECT_EQ(managed.minor, 1U);
    gpucore_array imported;
    ASSERT_OK(gpucore_array_from_dlpack(context, exported, 0, &imported));
    const Buffer owner(imported.buffer);
    EXPECT_EQ(imported.type.kind, kind);
  }
  settle();
}

class ShortRealTest : public DeviceTest {
 protected:
  void SetUp() override {
    gpucore_toolchain_info toolchain{sizeof toolchain};
    must(gpucore_toolchain_get_info(&toolchain));
    if (*toolchain.include_dir == '\0') GTEST_SKIP() << "needs CUDA's headers";
    std::vector<const char*> names;
    for (const Instance& instance : kInstances) names.push_back(instance.name);
    gpucore_compile_options options{sizeof options};
    options.kernels = names.data();
    options.kernel_count = names.size();
    module = compile(kShortRealSource, &options);
  }

  Module module;
  const Buffer result = allocate(stream, 4, GPUCORE_MEMORY_ZEROED);
};

TEST_F(ShortRealTest, ATemplatesInstanceTakesItsOwnTypeAndNoOther) {
  // Through a saved module too, which must keep what the compiler found.
  Program program;
  Module loaded;
  const void* image = nullptr;
  uint64_t size = 0;
  ASSERT_OK(gpucore_module_get_program(module, program.out()));
  ASSERT_OK(gpucore_program_serialize(program, &image, &size));
  ASSERT_OK(gpucore_module_load(context, image, size, loaded.out()));
  for (const gpucore_module from : {module.get(), loaded.get()}) {
    for (const Instance& instance : kInstances) {
      SCOPED_TRACE(instance.name);
      const Kernel kernel = kernel_of(from, instance.name);
      gpucore_parameter_info parameter{sizeof parameter};
      ASSERT_OK(gpucore_kernel_get_parameter(kernel, 1, &parameter));
      EXPECT_EQ(parameter.form, GPUCORE_PARAMETER_POINTER);
      EXPECT_EQ(parameter.type.kind, instance.type.kind);
      EXPECT_EQ(parameter.type.size, instance.type.size);

      const Buffer input = upload(stream, std::vector{instance.one_and_a_half});
      const auto launch_as = [&](gpucore_type type) {
        return launch(stream, kernel, grid_of(1, 1),
                      {gpucore_arg_buffer(result), gpucore_arg_typed_buffer(input, 0, type)});
      };
      fill(stream, result, 0);
      for (const Instance& other : kInstances) {
        if (&other == &instance) continue;
        EXPECT_FAILS(launch_as(other.type), ARGUMENT, "types differ") << other.name;
      }
      ASSERT_OK(launch_as(instance.type));
      EXPECT_EQ(download<float>(stream, result)[0], 1.5F);
    }
  }
}

TEST_F(ShortRealTest, AFloat8PointerTellsTensorsOfAllKindsApart) {
  const Kernel kernel = kernel_of(module, "widen<__nv_fp8_e4m3>");
  const Buffer input = upload(stream, Words{0x3C});
  Tensor tensor(*this, input, {1});
  for (uint16_t kind = GPUCORE_KIND_FLOAT8_E3M4; kind <= GPUCORE_KIND_FLOAT8_E8M0FNU; ++kind) {
    tensor.dtype = data_type_of(kind);
    gpucore_error* const error =
        launch(stream, kernel, grid_of(1, 1), {gpucore_arg_buffer(result), tensor.arg()});
    EXPECT_TRUE(kind == GPUCORE_KIND_FLOAT8_E4M3FN ? succeeds(error)
                                                   : fails(error, GPUCORE_ERROR_ARGUMENT, {"types differ"}))
        << kind;
  }
  EXPECT_EQ(download<float>(stream, result)[0], 1.5F);
}

// Version 1.0 knew these types as structs of one byte.
TEST_F(ShortRealTest, AFloat8ParameterStillTakesPlainBytes) {
  const Buffer input = upload(stream, Words{0x3C});
  for (const uint16_t kind : {GPUCORE_KIND_UINT, GPUCORE_KIND_INT, GPUCORE_KIND_STRUCT}) {
    fill(stream, result, 0);
    ASSERT_OK(
        launch(stream, kernel_of(module, "widen<__nv_fp8_e4m3>"), grid_of(1, 1),
               {gpucore_arg_buffer(result), gpucore_arg_typed_buffer(input, 0, gpucore_type_of(kind, 1))}));
    EXPECT_EQ(download<float>(stream, result)[0], 1.5F);
  }
  const auto pass = [&](uint16_t kind) {
    const auto byte = static_cast<uint8_t>(kind + 1);
    fill(stream, result, 0);
    return launch(stream, kernel_of(module, "by_value"), grid_of(1, 1),
                  {gpucore_arg_buffer(result), gpucore_arg_value(&byte, gpucore_type_of(kind, 1))});
  };
  for (const uint16_t kind : {GPUCORE_KIND_UNTYPED, GPUCORE_KIND_STRUCT, GPUCORE_KIND_FLOAT8_E4M3FN}) {
    ASSERT_OK(pass(kind));
    EXPECT_EQ(download(stream, result), Words{kind + 1U});
  }
  EXPECT_FAILS(pass(GPUCORE_KIND_FLOAT8_E5M2), ARGUMENT, "argument 2");
}

}  // namespace
}  // namespace gpucore::test
