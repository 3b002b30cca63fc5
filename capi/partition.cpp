#include "core/device/partition.hpp"

#include "capi/conversions.hpp"
#include "core/support/scope_exit.hpp"

using namespace gpucore;
using namespace gpucore::capi;

gpucore_error* gpucore_partition_create(gpucore_context context, const gpucore_partition_request* requests,
                                        uint64_t count, gpucore_partition* partitions) {
  return guard([&] {
    const auto found = find(context);
    const auto results = required_span(partitions, count, "partitions");
    if (count > found->device().limits().sm_count)
      refuse(count, " partitions are more than the device has SMs");
    std::vector<PartitionRequest> asked;
    for (const auto& request : required_span(requests, count, "requests")) {
      asked.push_back({static_cast<PartitionRequest::Kind>(request.kind), request.amount});
    }
    std::vector<gpucore_partition> handles;
    handles.reserve(count);
    ScopeExit undo([&] {
      for (const gpucore_partition handle : handles) gpucore_error_release(release(handle));
    });
    for (auto& partition : SmLeases::of(found->shared_device())->lease(asked)) {
      handles.push_back(add<gpucore_partition>(std::move(partition)));
    }
    undo.dismiss();
    std::copy(handles.begin(), handles.end(), results.begin());
  });
}

gpucore_error* gpucore_partition_release(gpucore_partition partition) { return release(partition); }

gpucore_error* gpucore_partition_get_info(gpucore_partition partition, gpucore_partition_info* info) {
  return guard([&] {
    write_result(info, "info", [&](gpucore_partition_info& result) {
      const auto found = find(partition);
      result.sm_count = found->sm_count();
      result.native = reinterpret_cast<uint64_t>(found->native());
    });
  });
}
