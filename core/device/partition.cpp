#include "core/device/partition.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/device/completion_queue.hpp"
#include "core/support/arithmetic.hpp"
#include "core/support/error.hpp"
#include "core/support/process.hpp"

namespace gpucore {
namespace {

struct SplitDevices {
  std::mutex mutex;
  std::map<int32_t, std::weak_ptr<SmLeases>> by_key;
};

bool is_rest(PartitionRequest request) { return request.kind == PartitionRequest::Kind::rest; }

}  // namespace

std::shared_ptr<SmLeases> SmLeases::of(const std::shared_ptr<Device>& device) {
  auto& devices = immortal<SplitDevices>();
  const std::lock_guard lock(devices.mutex);
  std::weak_ptr<SmLeases>& entry = devices.by_key[device->id().key()];
  auto leases = entry.lock();
  if (!leases) entry = leases = std::make_shared<SmLeases>(device);
  return leases;
}

SmLeases::SmLeases(std::shared_ptr<Device> device) : device_(std::move(device)) {
  const cu::Driver& driver = device_->driver();
  if (driver.cuGreenCtxStreamCreate == nullptr) {
    fail(ErrorKind::unavailable,
         "SM partitions need a driver for CUDA 12.5 or later (555), and this one is for ",
         driver.target.driver_version / 1000, ".", driver.target.driver_version % 1000 / 10);
  }
  const CurrentContext current(*device_);
  device_->check(driver.cuDeviceGetDevResource(device_->id().ordinal, &whole_, cu::ResourceType::sm),
                 "listing the SMs");
  unsigned count = whole_.sm_count;
  groups_.resize(count);
  cu::DeviceResource leftover{};
  device_->check(driver.cuDevSmResourceSplitByCount(groups_.data(), &count, &whole_, &leftover, 0, 1),
                 "splitting the SMs");
  if (count == 0) fail(ErrorKind::unavailable, "the SMs of ", device_->id(), " cannot be split");
  groups_.resize(even_groups_ = count);
  if (leftover.sm_count != 0) groups_.push_back(leftover);
  leased_.resize(groups_.size());
}

uint32_t SmLeases::granted_for(PartitionRequest request) const {
  const uint32_t total = whole_.sm_count;
  double asked = request.amount;
  if (request.kind == PartitionRequest::Kind::percent) {
    if (!(asked > 0 && asked <= 100))
      refuse("a partition cannot have ", asked, "% of the SMs; ask for more than 0, up to 100");
    asked = std::ceil(asked * total / 100);
  } else if (request.kind != PartitionRequest::Kind::sms) {
    refuse("a partition is asked for by SMs, by percent or as the rest, not by kind ",
           static_cast<int>(request.kind));
  } else if (!(asked >= 1 && asked <= total) || asked != std::floor(asked)) {
    refuse("a partition cannot have ", asked, " SMs; ", device_->id(), " has ", total);
  }
  const uint32_t each = groups_.front().sm_count;
  const uint64_t groups = divide_up(static_cast<uint64_t>(asked), each);
  return groups > even_groups_ ? total : static_cast<uint32_t>(groups * each);
}

uint32_t SmLeases::free_sms() const noexcept {
  uint32_t count = 0;
  for (size_t group = 0; group < groups_.size(); ++group)
    count += leased_[group] ? 0 : groups_[group].sm_count;
  return count;
}

// The leftover is of another size and may not run clusters, so it goes only to "the rest" and to "all".
std::vector<size_t> SmLeases::choose_groups(PartitionRequest request) const {
  const uint32_t wanted = is_rest(request) ? free_sms() : granted_for(request);
  if (wanted == 0) refuse("no SM is left for the rest; release a partition, with its streams and graphs");
  const size_t candidates = is_rest(request) || wanted == whole_.sm_count ? groups_.size() : even_groups_;
  std::vector<size_t> chosen;
  uint32_t count = 0;
  for (size_t group = 0; group < candidates && count < wanted; ++group) {
    if (leased_[group]) continue;
    chosen.push_back(group);
    count += groups_[group].sm_count;
  }
  if (count < wanted) {
    refuse("a partition of ", wanted, " SMs does not fit: ", count, " of the ", whole_.sm_count,
           " can be had, in groups of ", groups_.front().sm_count,
           ". Ask for the rest, or release a partition with its streams and graphs");
  }
  return chosen;
}

std::vector<std::shared_ptr<Partition>> SmLeases::lease(std::span<const PartitionRequest> requests) {
  device_->check_health();
  if (std::count_if(requests.begin(), requests.end(), is_rest) > 1)
    refuse("only one partition can be the rest");
  if (requests.size() > groups_.size()) {
    refuse(requests.size(), " partitions do not fit: ", device_->id(), " has ", groups_.size(),
           " groups of SMs");
  }
  std::vector<std::shared_ptr<Partition>> partitions(requests.size());
  for (auto& partition : partitions) partition = std::make_shared<Partition>(shared_from_this());
  {
    const std::lock_guard lock(mutex_);
    for (const bool rest : {false, true}) {
      for (size_t index = 0; index < requests.size(); ++index) {
        if (is_rest(requests[index]) != rest) continue;
        partitions[index]->groups_ = choose_groups(requests[index]);
        for (const size_t group : partitions[index]->groups_) leased_[group] = true;
      }
    }
  }
  for (const auto& partition : partitions) partition->start();
  return partitions;
}

void Partition::start() {
  std::vector<cu::DeviceResource> resources;
  for (const size_t group : groups_) {
    resources.push_back(leases_->groups_[group]);
    sm_count_ += resources.back().sm_count;
  }
  if (groups_.size() == leases_->groups_.size()) resources = {leases_->whole_};
  const cu::Driver& driver = device().driver();
  const CurrentContext current(device());
  cu::ResourceDescription description = nullptr;
  device().check(driver.cuDevResourceGenerateDesc(&description, resources.data(), resources.size()),
                 "making a partition");
  device().check(
      driver.cuGreenCtxCreate(&native_, description, device().id().ordinal, cu::kGreenContextDefaultStream),
      "making a partition");
}

Partition::~Partition() {
  if (native_ != nullptr) {
    CompletionQueue::cleanups().post_or_run(
        take_pending_use(), [device = leases_->device_, native = native_] {
          device->clean_up([&](const cu::Driver& driver) { driver.cuGreenCtxDestroy(native); });
        });
  }
  // At once: the last of its work shares the SMs for a moment, which harms nothing.
  const std::lock_guard lock(leases_->mutex_);
  for (const size_t group : groups_) leases_->leased_[group] = false;
}

}  // namespace gpucore
