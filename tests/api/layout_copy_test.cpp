// Arrays of any layout through the C API. The wide random sweep against NumPy is in the Python tests.
#include <algorithm>
#include <numeric>

#include "tests/api/fixture/fixture.hpp"

namespace gpucore::test {
namespace {

// Tiles at an edge overlap, so two blocks may store the same bytes. ThreadSanitizer would call that a race.
template <class Fixture>
class WithOverlappingTiles : public Fixture {
  const Setting threads_{"GPUCORE_CPU_THREADS", kSanitized ? "1" : ""};
};

using LayoutTest = WithOverlappingTiles<DeviceTest>;
using LayoutCpuTest = WithOverlappingTiles<CpuTest>;

const gpucore_type kWord = gpucore_type_of(GPUCORE_KIND_UINT, 4);

gpucore_array words_in(gpucore_buffer buffer, const std::vector<int64_t>& shape) {
  gpucore_array array;
  must(gpucore_array_init(&array, kWord, shape.data(), shape.size(), nullptr));
  array.buffer = buffer;
  return array;
}

gpucore_array words_at(void* host, const std::vector<int64_t>& shape) {
  gpucore_array array = words_in({}, shape);
  array.host = host;
  return array;
}

gpucore_array transposed(gpucore_array array) {
  must(gpucore_array_transpose(&array, nullptr, 0));
  return array;
}

gpucore_array sliced(gpucore_array array, uint32_t axis, int64_t start, int64_t count, int64_t step = 1) {
  must(gpucore_array_slice(&array, axis, start, count, step));
  return array;
}

Words transposed(const Words& words, size_t rows) {
  Words result(words.size());
  const size_t columns = words.size() / rows;
  for (size_t i = 0; i < words.size(); ++i) result[i % columns * rows + i / columns] = words[i];
  return result;
}

gpucore_error* copy(gpucore_stream stream, const gpucore_array& destination, const gpucore_array& source) {
  return gpucore_stream_copy(stream, &destination, &source, patient());
}

gpucore_error* copy_async(gpucore_stream stream, const gpucore_array& destination,
                          const gpucore_array& source) {
  return gpucore_stream_copy_async(stream, &destination, &source);
}

gpucore_error* copy_many(gpucore_stream stream, const std::vector<gpucore_array>& destinations,
                         const std::vector<gpucore_array>& sources) {
  std::vector<const gpucore_array*> to;
  std::vector<const gpucore_array*> from;
  for (size_t i = 0; i < sources.size(); ++i) {
    to.push_back(&destinations[i]);
    from.push_back(&sources[i]);
  }
  return gpucore_stream_copy_many(stream, to.data(), from.data(), to.size());
}

// Transposes a matrix of 8 columns by one small copy for each row.
gpucore_error* transpose_row_by_row(gpucore_stream stream, gpucore_buffer out, gpucore_buffer in,
                                    int64_t rows) {
  std::vector<gpucore_array> destinations;
  std::vector<gpucore_array> sources;
  for (int64_t row = 0; row < rows; ++row) {
    destinations.push_back(sliced(transposed(words_in(out, {8, rows})), 0, row, 1));
    sources.push_back(sliced(words_in(in, {rows, 8}), 0, row, 1));
  }
  return copy_many(stream, destinations, sources);
}

TEST_F(LayoutTest, ViewsCompose) {
  Words values(24);
  std::iota(values.begin(), values.end(), 0);
  const Buffer buffer = upload(stream, values);
  gpucore_array view = words_in(buffer, {24});
  const int64_t shape[] = {2, -1, 4};
  const uint32_t axes[] = {1, 0};
  const int64_t repeated[] = {2, 2, 2};
  ASSERT_OK(gpucore_array_reshape(&view, shape, 3));
  ASSERT_OK(gpucore_array_select(&view, 1, 2));
  ASSERT_OK(gpucore_array_slice(&view, 1, 3, 2, -2));
  ASSERT_OK(gpucore_array_transpose(&view, axes, 2));
  ASSERT_OK(gpucore_array_broadcast(&view, repeated, 3));
  EXPECT_FAILS(gpucore_array_slice(&view, 0, 1, 2, 1), ARGUMENT, "leaves axis 0");
  Words result(8);
  ASSERT_OK(copy(stream, words_at(result.data(), {2, 2, 2}), view));
  EXPECT_EQ(result, (Words{11, 23, 9, 21, 11, 23, 9, 21}));
  EXPECT_FAILS(copy(stream, view, words_at(result.data(), {2, 2, 2})), ARGUMENT, "read-only");
}

TEST_F(LayoutTest, TransposesInEveryDirection) {
  for (const int64_t rows : {7, 333}) {
    Words values = random_words(rows * 251, 1);
    const Buffer first = allocate(stream, values.size() * 4);
    const Buffer second = allocate(stream, values.size() * 4);
    Words result(values.size());
    ASSERT_OK(copy(stream, words_in(first, {251, rows}), transposed(words_at(values.data(), {rows, 251}))));
    ASSERT_OK(copy(stream, words_in(second, {rows, 251}), transposed(words_in(first, {251, rows}))));
    EXPECT_TRUE(same_words(download(stream, second), values));
    ASSERT_OK(copy(stream, transposed(words_at(result.data(), {251, rows})), words_in(second, {rows, 251})));
    EXPECT_TRUE(same_words(result, transposed(values, rows)));
  }
}

TEST_F(LayoutTest, EmptyArraysDoNothingAndRankZeroMovesOneElement) {
  const Buffer buffer = upload(stream, Words{1, 2, 3});
  const uint32_t value = 9;
  const gpucore_array empty = words_in(buffer, {4, 0, 2});
  EXPECT_OK(copy(stream, empty, words_at(nullptr, {4, 0, 2})));
  EXPECT_OK(gpucore_stream_fill(stream, &empty, &value));
  EXPECT_OK(copy_many(stream, {empty}, {empty}));
  EXPECT_OK(gpucore_stream_copy_many(stream, nullptr, nullptr, 0));
  gpucore_array last = words_in(buffer, {});
  last.offset = 8;
  EXPECT_OK(copy(stream, words_in(buffer, {}), last));
  EXPECT_EQ(download(stream, buffer), (Words{3, 2, 3}));
}

TEST_F(LayoutTest, BadCopiesAreRefusedBeforeAnyWrite) {
  const Buffer zeros = allocate(stream, 48, GPUCORE_MEMORY_ZEROED);
  const Buffer values = upload(stream, random_words(12, 2));
  const gpucore_array to = words_in(zeros, {3, 4});
  const gpucore_array from = words_in(values, {3, 4});
  const auto changed = [](gpucore_array array, auto change) {
    change(array);
    return array;
  };
  Words ordinary(12);

  EXPECT_FAILS(copy(stream, to, transposed(from)), ARGUMENT, "(3, 4)", "(4, 3)");
  EXPECT_FAILS(copy(stream, to, changed(from, [](auto& a) { a.type.kind = GPUCORE_KIND_FLOAT; })), ARGUMENT,
               "float32");
  EXPECT_FAILS(copy(stream, changed(to, [](auto& a) { a.offset = 4; }), from), ARGUMENT, "leaves its buffer");
  EXPECT_FAILS(copy(stream, to, changed(from, [](auto& a) { a.strides[1] = -4; })), ARGUMENT,
               "before its buffer");
  EXPECT_FAILS(copy(stream, to, changed(from, [](auto& a) { a.strides[0] = INT64_MAX; })), ARGUMENT,
               "overflows");
  EXPECT_FAILS(copy(stream, changed(to, [](auto& a) { a.strides[0] = 12; }), from), ARGUMENT,
               "overlap each other");
  EXPECT_FAILS(copy(stream, changed(to, [](auto& a) { a.rank = 65; }), from), ARGUMENT, "64 axes");
  EXPECT_FAILS(copy(stream, to, words_at(nullptr, {3, 4})), ARGUMENT, "neither");
  EXPECT_FAILS(copy_async(stream, to, words_at(ordinary.data(), {3, 4})), ARGUMENT, "pinned");
  EXPECT_FAILS(copy_many(stream, {to, to}, {from, transposed(from)}), ARGUMENT, "copy 1");
  EXPECT_FAILS(gpucore_stream_fill(stream, &to, nullptr), ARGUMENT, "value");
  EXPECT_EQ(download(stream, zeros), Words(12));
}

TEST_F(LayoutTest, AnAsynchronousCopyKeepsItsMemoryAndItsTurn) {
  const Words values = random_words(300 * 300, 3);
  const Buffer out = allocate(stream, values.size() * 4);
  Pinned block = pin(values.size() * 4);
  const gpucore_array source = transposed(words_at(block.data, {300, 300}));
  ASSERT_OK(copy(stream, words_in(out, {300, 300}), source));  // Loading a kernel may wait for the gate.
  ASSERT_OK(copy_async(stream, words_in(out, {300, 300}), source));
  synchronize(stream);
  std::copy(values.begin(), values.end(), block.as<uint32_t>());
  const Pinned spare = pin(values.size() * 4);

  Gate gate = hold(stream);
  ASSERT_OK(copy_async(stream, words_in(out, {300, 300}), source));
  EXPECT_FALSE(is_done(stream));
  block.handle.reset();
  std::fill_n(pin(values.size() * 4).as<uint32_t>(), values.size(), 0);
  gate.open();
  EXPECT_TRUE(same_words(download(stream, out), transposed(values, 300)));
}

TEST_F(LayoutTest, CopiesAndFillsCanBeCaptured) {
  constexpr int64_t kRows = 300;
  const Buffer in = allocate(stream, kRows * 8 * 4);
  const Buffer out = allocate(stream, kRows * 8 * 4);
  const gpucore_array flat = words_in(out, {kRows * 8});
  const gpucore_array odd = sliced(flat, 0, 1, kRows * 4, 2);
  const uint32_t mark = 0x01020304;
  Words ordinary(kRows * 8);
  Graph graph;
  ASSERT_OK(gpucore_stream_begin_capture(stream));
  EXPECT_OK(transpose_row_by_row(stream, out, in, kRows));
  EXPECT_OK(copy(stream, flat, sliced(flat, 0, kRows * 8 - 1, kRows * 8, -1)));
  EXPECT_OK(gpucore_stream_fill(stream, &odd, &mark));
  EXPECT_FAILS(copy(stream, flat, words_at(ordinary.data(), {kRows * 8})), ARGUMENT, "captur");
  ASSERT_OK(gpucore_stream_end_capture(stream, graph.out()));

  for (const uint32_t seed : {4, 5}) {
    const Words values = random_words(kRows * 8, seed);
    ASSERT_OK(gpucore_stream_upload(stream, in, 0, values.data(), values.size() * 4, patient()));
    ASSERT_OK(gpucore_stream_replay(stream, graph));
    Words expected = transposed(values, kRows);
    std::reverse(expected.begin(), expected.end());
    for (size_t i = 1; i < expected.size(); i += 2) expected[i] = mark;
    EXPECT_TRUE(same_words(download(stream, out), expected));
  }
}

TEST_F(LayoutTest, OnlyOverlapTakesExtraMemory) {
  const Buffer buffer = upload(stream, random_words(1000, 6));
  const gpucore_array all = words_in(buffer, {1000});
  Pool pool;
  ASSERT_OK(gpucore_context_get_pool(context, pool.out()));
  ASSERT_OK(gpucore_pool_set_limit(pool, stats_of(pool).used));
  EXPECT_OK(copy(stream, sliced(all, 0, 0, 500, 2), sliced(all, 0, 1, 500, 2)));
  EXPECT_FAILS(copy(stream, all, sliced(all, 0, 999, 1000, -1)), OUT_OF_MEMORY, "limit");
  ASSERT_OK(gpucore_pool_set_limit(pool, GPUCORE_UNLIMITED));
}

TEST_F(LayoutTest, HostDataIsRearrangedInPartsWhereMemoryIsShort) {
  constexpr int64_t kRows = 701;
  constexpr int64_t kColumns = 809;
  Words values = random_words(kRows * kColumns, 10);
  const Buffer buffer = allocate(stream, values.size() * 4);
  Pool pool;
  ASSERT_OK(gpucore_context_get_pool(context, pool.out()));
  ASSERT_OK(gpucore_pool_set_limit(pool, stats_of(pool).used + kMiB));
  Words back(values.size());
  const gpucore_array columns = transposed(words_in(buffer, {kColumns, kRows}));
  EXPECT_OK(copy(stream, columns, words_at(values.data(), {kRows, kColumns})));
  EXPECT_OK(copy(stream, words_at(back.data(), {kRows, kColumns}), columns));
  ASSERT_OK(gpucore_pool_set_limit(pool, GPUCORE_UNLIMITED));
  EXPECT_TRUE(same_words(download(stream, buffer), transposed(values, kRows)));
  EXPECT_TRUE(same_words(back, values));
}

TEST_F(LayoutTest, AKernelIndexesAnyViewAsStrided) {
  const Module module = compile(R"(
    #include <gpucore/strided.cuh>
    extern "C" __global__ void gather(gpucore::Strided<unsigned, 2> out, gpucore::Strided<const unsigned, 2> in) {
      const int i = threadIdx.x;
      if (i < in.size()) out(i / in.shape[1], i % in.shape[1]) = in[i];
    })");
  const Words values = random_words(12, 11);
  const Buffer in = upload(stream, values);
  const Buffer out = allocate(stream, 48);
  const gpucore_array backwards = sliced(sliced(words_in(in, {3, 4}), 0, 2, 3, -1), 1, 3, 4, -1);
  const gpucore_array columns = transposed(words_in(out, {4, 3}));
  ASSERT_OK(launch(stream, kernel_of(module, "gather"), grid_of(1, 32),
                   {gpucore_arg_array(&columns), gpucore_arg_array(&backwards)}));
  EXPECT_EQ(download(stream, out), transposed(Words(values.rbegin(), values.rend()), 3));
}

TEST_F(LayoutCpuTest, IndependentSmallCopiesShareOneLaunch) {
  const Rig rig(GPUCORE_CPU_DEVICE);
  for (const int64_t rows : {10, 2000}) {
    const Words values = random_words(rows * 8, 7);
    const Buffer in = upload(rig.stream, values);
    const Buffer out = allocate(rig.stream, values.size() * 4);
    const uint64_t before = cpu_stats().launches;
    ASSERT_OK(transpose_row_by_row(rig.stream, out, in, rows));
    EXPECT_TRUE(same_words(download(rig.stream, out), transposed(values, rows)));
    EXPECT_EQ(cpu_stats().launches - before, 1U);
  }
}

TEST_F(LayoutCpuTest, AQueuedCopyDoesNotWaitForScratchMemory) {
  const Setting memory("GPUCORE_CPU_MEMORY", std::to_string(128 * kMiB));
  const Rig rig(GPUCORE_CPU_DEVICE);
  const Buffer square = allocate(rig.stream, 36 * kMiB);
  const gpucore_array rows = words_in(square, {3072, 3072});
  const Stream other = rig.new_stream();
  Buffer named = allocate(rig.stream, 64 * kMiB);
  Gate gate = rig.hold(other);
  ASSERT_OK(gpucore_stream_fill_buffer(other, named, 0, 4, "x", 1));
  named.reset();
  EXPECT_FAILS(copy_async(rig.stream, rows, transposed(rows)), OUT_OF_MEMORY, "scratch", "synchronize");
  EXPECT_FAILS(gpucore_stream_copy_buffer(rig.stream, square, 0, square, 4, 35 * kMiB), OUT_OF_MEMORY,
               "scratch");
  gate.open();
  rig.settle();
  EXPECT_OK(gpucore_stream_copy_buffer(rig.stream, square, 0, square, 4, 35 * kMiB));
  rig.settle();
}

TEST_F(LayoutCpuTest, CopiesCrossDevicesOnEitherStream) {
  const Setting devices("GPUCORE_CPU_DEVICES", "2");
  const Setting lazy("GPUCORE_CPU_LAZY", "1");
  const Rig rigs[] = {Rig(GPUCORE_CPU_DEVICE), Rig(GPUCORE_CPU_DEVICE + 1)};
  const Words values = random_words(40 * 60, 8);
  const Buffer in = upload(rigs[0].stream, values);
  Words expected = transposed(values, 40);
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = i % 40 < 30 ? expected[i] : 0;
  for (const Rig& rig : rigs) {
    const Buffer out = allocate(rigs[1].stream, values.size() * 4, GPUCORE_MEMORY_ZEROED);
    synchronize(rigs[0].stream);
    synchronize(rigs[1].stream);
    ASSERT_OK(copy(rig.stream, sliced(words_in(out, {60, 40}), 1, 0, 30),
                   sliced(transposed(words_in(in, {40, 60})), 1, 0, 30)));
    synchronize(rig.stream);
    EXPECT_TRUE(same_words(download(rigs[1].stream, out), expected));
  }
}

TEST_F(LayoutTest, DLPackTensorsKeepTheirBufferAndTheirFlag) {
  const Words values = random_words(12, 9);
  for (const uint32_t form : {0U, uint32_t{GPUCORE_DLPACK_UNVERSIONED}}) {
    Buffer buffer = upload(stream, values);
    gpucore_array view = sliced(transposed(words_in(buffer, {3, 4})), 0, 1, 2, 2);
    const gpucore_array backwards = sliced(view, 1, 2, 3, -1);
    void* tensor = nullptr;
    EXPECT_FAILS(gpucore_array_to_dlpack(&backwards, GPUCORE_UNKNOWN_STREAM, form, &tensor), ARGUMENT,
                 "negative");
    view.flags = GPUCORE_MEMORY_READ_ONLY;
    if (form == GPUCORE_DLPACK_UNVERSIONED) {
      EXPECT_FAILS(gpucore_array_to_dlpack(&view, GPUCORE_UNKNOWN_STREAM, form, &tensor), ARGUMENT,
                   "read-only");
      view.flags = 0;
    }
    ASSERT_OK(gpucore_array_to_dlpack(&view, GPUCORE_UNKNOWN_STREAM, form, &tensor));
    buffer.reset();
    const Buffer next = upload(stream, Words(12));

    gpucore_array imported;
    ASSERT_OK(gpucore_array_from_dlpack(context, tensor, form, &imported));
    const Buffer owner(imported.buffer);
    EXPECT_EQ(imported.flags, view.flags);
    Words result(6);
    ASSERT_OK(copy(stream, words_at(result.data(), {2, 3}), imported));
    EXPECT_EQ(result, (Words{values[1], values[5], values[9], values[3], values[7], values[11]}));
    imported.flags = 0;  // The buffer remembers.
    if (form == 0) {
      EXPECT_FAILS(gpucore_stream_fill(stream, &imported, values.data()), ARGUMENT, "read-only");
    }
  }
  settle();
}

}  // namespace
}  // namespace gpucore::test
