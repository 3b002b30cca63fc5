// DLPack tensors as arguments, and as imports and exports of host and pinned memory.
#include "tests/api/fixture/foreign.hpp"

namespace gpucore::test {
namespace {

using dlpack::DeviceType;
using dlpack::TypeCode;

constexpr const char* kTensorSource = R"(
#include <gpucore/strided.cuh>
struct Pair { unsigned first, second; };
extern "C" __global__ void add_pair(unsigned* out, const Pair* pair) { *out = pair->first + pair->second; }
extern "C" __global__ void note_address(unsigned long long* out, const void* any) { *out = (unsigned long long)any; }
extern "C" __global__ void assign(gpucore::Strided<unsigned, 2> to, gpucore::Strided<const unsigned, 2> from) {
  const int row = threadIdx.x / 3, column = threadIdx.x % 3;
  if (row < 2) to(row, column) = from(row, column);
})";

class TensorTest : public DeviceTest {
 protected:
  gpucore_error* copy_word(gpucore_arg to, gpucore_arg from) const {
    return call(affine_kernel, native, affine_args(to, from, 1, 0));
  }

  const uint64_t native = native_of(stream);
  const Module module = compile(kTensorSource);
  const Buffer input = upload(stream, Words{1, 2, 3, 4, 5, 6});
  const Buffer output = upload(stream, Words(6, 0));
  const Tensor out{*this, output};
};

TEST_F(TensorTest, AnyContiguousShapeFitsAPointer) {
  using Axes = std::vector<int64_t>;
  const std::pair<Axes, Axes> layouts[] = {{{}, {}}, {{2}, {1}}, {{1, 2}, {}}, {{2, 1, 1}, {1, 0, 77}}};
  uint32_t skipped = 0;
  for (const auto& [shape, strides] : layouts) {
    Tensor in(*this, input, shape, strides);
    in.byte_offset = 4 * skipped;
    ASSERT_OK(copy_word(out.arg(), in.arg()));
    EXPECT_EQ(download(stream, output)[0], ++skipped);
  }
}

TEST_F(TensorTest, ALaunchAndAGraphTakeOneToo) {
  const Tensor in(*this, input);
  const Graph graph = capture(stream, [&] {
    must(launch(stream, affine_kernel, covering(2), affine_args(out.arg(), in.arg(), 1, 0, 2)));
  });
  const Args args = affine_args(out.arg(), in.arg(), 10, 0, 2);
  ASSERT_OK(gpucore_graph_set_args(graph, 0, args.data(), args.size()));
  ASSERT_OK(gpucore_stream_replay(stream, graph));
  EXPECT_EQ(download(stream, output), (Words{10, 20, 0, 0, 0, 0}));
}

TEST_F(TensorTest, AnEmptyOneNeedsNoMemory) {
  const Buffer seen = upload(stream, std::vector<uint64_t>{1});
  const Tensor empty(nullptr, out.device, {3, 0});
  ASSERT_OK(call(kernel_of(module, "note_address"), native, {gpucore_arg_buffer(seen), empty.arg()}));
  EXPECT_EQ(download<uint64_t>(stream, seen)[0], 0U);
}

TEST_F(TensorTest, OneThatDoesNotFitIsRefusedByName) {
  const auto changed = [&](auto change) {
    Tensor in(*this, input, {2, 2}, {2, 1});
    change(in);
    return copy_word(out.arg(), in.arg());
  };
  EXPECT_FAILS(changed([](Tensor& in) { in.dtype.code = TypeCode::floating; }), ARGUMENT, "argument 2",
               "float32", "types differ");
  EXPECT_FAILS(changed([](Tensor& in) { in.dtype.bits = 16; }), ARGUMENT, "argument 2", "uint16");
  EXPECT_FAILS(changed([](Tensor& in) { in.dtype.bits = 4; }), ARGUMENT, "argument 2", "4 bits");
  EXPECT_FAILS(changed([](Tensor& in) { in.dtype.code = TypeCode{200}; }), ARGUMENT, "argument 2");
  EXPECT_FAILS(changed([](Tensor& in) { in.byte_offset = 2; }), ARGUMENT, "argument 2", "aligned");
  EXPECT_FAILS(changed([](Tensor& in) { in.strides[0] = 3; }), ARGUMENT, "argument 2", "contiguous");
  EXPECT_FAILS(changed([](Tensor& in) { in.strides[0] = INT64_MAX; }), ARGUMENT, "argument 2");
  EXPECT_FAILS(changed([](Tensor& in) { in.shape[0] = -1; }), ARGUMENT, "argument 2");
  EXPECT_FAILS(changed([](Tensor& in) { in.strides = nullptr, in.shape[0] = -1; }), ARGUMENT, "argument 2");
  EXPECT_FAILS(changed([](Tensor& in) { in.strides = nullptr, in.ndim = -1; }), ARGUMENT, "argument 2");
  EXPECT_FAILS(changed([](Tensor& in) { in.ndim = 65; }), ARGUMENT, "argument 2");
  EXPECT_FAILS(changed([](Tensor& in) { in.shape = nullptr; }), ARGUMENT, "argument 2");
  EXPECT_FAILS(changed([](Tensor& in) { in.data = nullptr; }), ARGUMENT, "argument 2", "no memory");
  EXPECT_FAILS(copy_word(out.arg(), gpucore_arg_tensor(nullptr)), ARGUMENT, "argument 2", "null");
  EXPECT_FAILS(call(affine_kernel, native, Args(5, out.arg())), ARGUMENT, "argument 3", "no pointer");
  EXPECT_EQ(download(stream, output), Words(6, 0));
}

TEST_F(TensorTest, AReadOnlyOneFitsOnlyAPointerToConst) {
  const Tensor tensor(*this, input);
  gpucore_arg in = tensor.arg();
  in.flags = GPUCORE_MEMORY_READ_ONLY;
  EXPECT_FAILS(copy_word(in, out.arg()), ARGUMENT, "argument 1", "read-only");
  ASSERT_OK(copy_word(out.arg(), in));
  EXPECT_EQ(download(stream, output)[0], 1U);
}

TEST_F(TensorTest, AGivenTypeStandsInForItsOwn) {
  const Kernel add_pair = kernel_of(module, "add_pair");
  Tensor pairs(*this, input, {3}, {1});
  pairs.dtype = {};
  gpucore_arg in = pairs.arg();
  EXPECT_FAILS(call(add_pair, native, {out.arg(), in}), ARGUMENT, "argument 2");
  in.type = gpucore_type_of(GPUCORE_KIND_STRUCT, 4);
  EXPECT_FAILS(call(add_pair, native, {out.arg(), in}), ARGUMENT, "differ in size");
  in.type.size = 8;
  ASSERT_OK(call(add_pair, native, {out.arg(), in}));
  EXPECT_EQ(download(stream, output)[0], 3U);
}

TEST_F(TensorTest, AStridedParameterTakesAnyLayout) {
  const Tensor to(*this, output, {2, 3});
  const Tensor transposed(*this, input, {2, 3}, {1, 2});
  ASSERT_OK(call(kernel_of(module, "assign"), native, {to.arg(), transposed.arg()}));
  EXPECT_EQ(download(stream, output), (Words{1, 3, 5, 2, 4, 6}));
}

TEST_F(TensorTest, ACallReadsAnExpandedOneButDoesNotWriteIt) {
  const Kernel assign = kernel_of(module, "assign");
  const Tensor whole(*this, output, {2, 3});
  const Tensor expanded(*this, input, {2, 3}, {0, 1});
  EXPECT_FAILS(call(assign, native, {expanded.arg(), whole.arg()}), ARGUMENT, "argument 1", "expanded");
  ASSERT_OK(call(assign, native, {whole.arg(), expanded.arg()}));
  EXPECT_EQ(download(stream, output), (Words{1, 2, 3, 1, 2, 3}));

  const int64_t shape[] = {2, 3};
  gpucore_array array;
  ASSERT_OK(gpucore_array_init(&array, gpucore_type_of(GPUCORE_KIND_UINT, 4), shape, 2, nullptr));
  array.buffer = input;
  array.strides[0] = 0;
  const Args args{gpucore_arg_array(&array), whole.arg()};
  EXPECT_FAILS(call(assign, native, args), ARGUMENT, "argument 1", "expanded");
  EXPECT_OK(launch(stream, assign, grid_of(1, 6), args));
}

TEST_F(TensorTest, PinnedMemoryIsTakenAndOrdinaryMemoryThatPosesAsItIsNot) {
  const Pinned pinned = pin(4, GPUCORE_MEMORY_MAPPED);
  *pinned.as<uint32_t>() = 42;
  ASSERT_OK(copy_word(out.arg(), Tensor(pinned.data, {DeviceType::cuda_host, 0}, {1}).arg()));
  EXPECT_EQ(download(stream, output)[0], 42U);
  const uint32_t ordinary = 0;
  for (const DeviceType claimed : {DeviceType::cuda_host, DeviceType::cuda_managed})
    EXPECT_FAILS(copy_word(out.arg(), Tensor(&ordinary, {claimed, 0}, {1}).arg()), ARGUMENT, "argument 2");
}

TEST_F(TensorTest, PinnedMemoryIsAdoptedOnlyAsMapped) {
  const Pinned pinned = pin(8, GPUCORE_MEMORY_MAPPED | GPUCORE_MEMORY_ZEROED);
  const auto address = reinterpret_cast<uintptr_t>(pinned.data);
  const gpucore_adopt_options mapped{sizeof mapped, GPUCORE_MEMORY_MAPPED};
  Buffer adopted;
  EXPECT_FAILS(gpucore_buffer_adopt(context, address, 8, nullptr, adopted.out()), ARGUMENT, "host memory");
  EXPECT_FAILS(gpucore_buffer_adopt(context, reinterpret_cast<uintptr_t>(&mapped), 8, &mapped, adopted.out()),
               ARGUMENT, "host memory");
  ASSERT_OK(gpucore_buffer_adopt(context, address, 8, &mapped, adopted.out()));
  fill(stream, adopted, 5);
  ASSERT_OK(gpucore_stream_copy_buffer(stream, adopted, 4, input, 4, 4));
  affine(stream, adopted, adopted, 10, 0);
  EXPECT_EQ(download(stream, adopted), (Words{50, 20}));
  EXPECT_EQ(pinned.as<uint32_t>()[1], 20U);
}

TEST_F(TensorTest, APinnedOneIsImportedAsABuffer) {
  static std::atomic<int> deletions;
  deletions = 0;
  const Pinned pinned = pin(4, GPUCORE_MEMORY_MAPPED);
  *pinned.as<uint32_t>() = 6;
  const Tensor tensor(pinned.data, {DeviceType::cuda_host, 0}, {1});
  dlpack::ManagedTensor managed{tensor, nullptr, [](dlpack::ManagedTensor*) { ++deletions; }};
  gpucore_array array;
  ASSERT_OK(gpucore_array_from_dlpack(context, &managed, GPUCORE_DLPACK_UNVERSIONED, &array));
  affine(stream, output, Buffer(array.buffer), 7, 0);
  settle();
  EXPECT_EQ(download(stream, output)[0], 42U);
  EXPECT_EQ(deletions, 1);
}

TEST_F(TensorTest, AHostArrayIsExportedAndDescribedAgain) {
  Words words{1, 2, 3, 4, 5, 6, 7};
  const int64_t shape[] = {2, 3};
  gpucore_array array;
  ASSERT_OK(gpucore_array_init(&array, gpucore_type_of(GPUCORE_KIND_UINT, 4), shape, 2, nullptr));
  array.host = words.data();
  array.offset = 4;
  array.flags = GPUCORE_MEMORY_READ_ONLY;
  ASSERT_OK(gpucore_array_transpose(&array, nullptr, 2));
  void* exported = nullptr;
  EXPECT_FAILS(gpucore_array_to_dlpack(&array, GPUCORE_UNKNOWN_STREAM, 0, &exported), ARGUMENT, "upload");
  ASSERT_OK(gpucore_array_to_dlpack(&array, GPUCORE_UNKNOWN_STREAM, GPUCORE_DLPACK_HOST, &exported));
  auto* const managed = static_cast<dlpack::ManagedTensorVersioned*>(exported);
  EXPECT_EQ(managed->tensor.device.type, DeviceType::cpu);
  EXPECT_EQ(managed->flags, dlpack::kReadOnly);

  gpucore_array back;
  EXPECT_FAILS(gpucore_array_from_dlpack(context, exported, 0, &back), ARGUMENT, "upload");
  ASSERT_OK(gpucore_array_from_dlpack({}, exported, GPUCORE_DLPACK_HOST, &back));
  settle();
  managed->deleter(managed);  // An import of host memory leaves that to the caller.
  EXPECT_EQ(back.buffer.id, 0U);
  EXPECT_EQ(back.flags, GPUCORE_MEMORY_READ_ONLY);
  ASSERT_OK(gpucore_array_init(&array, back.type, back.shape, back.rank, nullptr));
  array.buffer = output;
  ASSERT_OK(gpucore_stream_copy(stream, &array, &back, patient()));
  EXPECT_EQ(download(stream, output), (Words{2, 5, 3, 6, 4, 7}));
}

TEST_F(TensorTest, DeviceMemoryIsNotDescribedAsTheHosts) {
  dlpack::ManagedTensor managed{out};
  gpucore_array array;
  EXPECT_FAILS(
      gpucore_array_from_dlpack({}, &managed, GPUCORE_DLPACK_UNVERSIONED | GPUCORE_DLPACK_HOST, &array),
      ARGUMENT, "not in host memory");
}

}  // namespace
}  // namespace gpucore::test
