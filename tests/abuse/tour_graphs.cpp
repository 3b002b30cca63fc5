#include "tests/abuse/tour.hpp"

namespace gpucore::test {
namespace {

void graphs_and_partitions(Tour& tour) {
  Opened gpu(tour);
  gpu.load_kernel();
  const gpucore_partition_request requests[] = {{GPUCORE_PARTITION_SMS, 16}, {GPUCORE_PARTITION_REST, 0}};
  gpucore_partition made[2] = {};
  STEP(gpucore_partition_create(gpu.context, requests, 2, made));
  Partition partition(made[0]);
  const Partition rest(made[1]);
  const gpucore_stream_options options{sizeof options, 0, partition};
  Stream origin;
  Stream joined;
  STEP(gpucore_stream_create(gpu.context, &options, origin.out()));
  STEP(gpucore_stream_create(gpu.context, &options, joined.out()));
  RELEASE(partition, partition);

  const Buffer buffer = gpu.upload({1, 2});
  Graph graph;
  const gpucore_arg args[] = {gpucore_arg_buffer(buffer), gpucore_arg_uint(5)};
  // A capture whose end fails is over, and one that lost track of a launch cannot change it.
  do {
    STEP(gpucore_stream_begin_capture(origin));
    Buffer scratch;
    STEP(gpucore_stream_allocate(origin, 8, nullptr, scratch.out()));
    STEP(gpucore_stream_copy_buffer(origin, scratch, 0, buffer, 0, 8));
    STEP(gpucore_stream_wait_stream(joined, origin));
    gpu.scale(joined, buffer, 2);
    RELEASE(buffer, scratch);
  } while (!TRY(gpucore_stream_end_capture(origin, graph.out())) ||
           !TRY(gpucore_graph_set_args(graph, 0, args, 2)));
  STEP(gpucore_graph_get_kernel(graph, 0, gpu.kernel.out()));
  STEP(gpucore_stream_wait_stream(origin, gpu.stream));
  STEP(gpucore_stream_replay(origin, graph));
  RELEASE(graph, graph);
  STEP(gpucore_stream_wait_stream(gpu.stream, origin));
  RELEASE(stream, origin);
  gpu.expect(buffer, {5, 10});
  gpu.close();
}

void loops_and_branches(Tour& tour) {
  Opened gpu(tour);
  gpu.load_kernel();
  Stream joined;
  STEP(gpucore_stream_create(gpu.context, nullptr, joined.out()));
  // Each round of the loop takes 16 bits of the flag away.
  const Buffer words = gpu.upload({1, 2});
  const Buffer flags = gpu.upload({1, 0});
  gpucore_array flag;
  STEP(gpucore_array_init(&flag, gpucore_type_of(GPUCORE_KIND_INT, 4), nullptr, 0, nullptr));
  flag.buffer = flags;
  Graph triple;
  do {
    STEP(gpucore_stream_begin_capture(gpu.stream));
    gpu.scale(gpu.stream, words, 3);
  } while (!TRY(gpucore_stream_end_capture(gpu.stream, triple.out())));

  // A failure in any of these calls may spoil the capture, which is then made afresh.
  Graph graph;
  const auto capture = [&] {
    STEP(gpucore_stream_begin_capture(gpu.stream));
    STEP(gpucore_stream_wait_stream(joined, gpu.stream));
    bool worked = TRY(gpucore_stream_begin_while(gpu.stream, &flag)) &&
                  TRY(gpucore_stream_replay(joined, triple)) &&
                  TRY(gpucore_stream_begin_if(gpu.stream, &flag));
    if (worked) gpu.scale(gpu.stream, words, 0);
    worked = worked && TRY(gpucore_stream_end_body(gpu.stream, 1));
    if (worked) gpu.scale(gpu.stream, flags, 1U << 16);
    if (worked && TRY(gpucore_stream_end_body(gpu.stream, 0)))
      return TRY(gpucore_stream_end_capture(gpu.stream, graph.out()));
    STEP(gpucore_stream_end_capture(gpu.stream, nullptr));
    return false;
  };
  while (!capture()) continue;
  RELEASE(graph, triple);
  STEP(gpucore_stream_replay(gpu.stream, graph));
  RELEASE(graph, graph);
  gpu.expect(words, {9, 18});
  gpu.close();
}

TOUR(Graphs, Leg{"LoopsAndBranches", loops_and_branches, 7},
     Leg{"GraphsAndPartitions", graphs_and_partitions});

}  // namespace
}  // namespace gpucore::test
