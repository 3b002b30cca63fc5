#include "core/support/settings.hpp"

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "core/support/arithmetic.hpp"
#include "core/support/checks.hpp"
#include "core/support/digits.hpp"
#include "core/support/error.hpp"
#include "core/support/process.hpp"

namespace gpucore {
namespace {

struct SettingRule {
  const char* name;
  uint64_t least = 0;
  uint64_t most = 0;  // 0 for text.
};

// In the order of Setting.
constexpr std::array kSettingRules{
    SettingRule{"GPUCORE_DEVICE"},
    SettingRule{"GPUCORE_CACHE_DIR"},
    SettingRule{"GPUCORE_CUDA_ROOT"},
    SettingRule{"GPUCORE_CHECK"},
    SettingRule{"GPUCORE_SUPPRESS"},
    SettingRule{"GPUCORE_CHECK_LOG"},
    SettingRule{"GPUCORE_COPY_THREADS", 1, 256},
    SettingRule{"GPUCORE_CPU_DEVICES", 1, 64},
    SettingRule{"GPUCORE_CPU_MEMORY", kMiB, kMiB* kGiB},
    SettingRule{"GPUCORE_CPU_THREADS", 1, 1024},
    SettingRule{"GPUCORE_CPU_LAZY", 0, 1},
    SettingRule{"GPUCORE_CPU_FAIL_CALL", 0, UINT64_MAX},
    SettingRule{"GPUCORE_CPU_DRIVER"},
    SettingRule{"GPUCORE_CPU_ARCH"},
    SettingRule{"GPUCORE_NVCC"},
    SettingRule{"GPUCORE_NVCC_TIMEOUT", 1, 86'400},
};

struct Overrides {
  std::mutex mutex;
  std::array<std::optional<std::string>, kSettingRules.size()> values;
};

constinit std::array<std::atomic<uint64_t>, kSettingRules.size()> revisions{};

uint64_t parse_setting(const SettingRule& rule, const std::string& value) {
  const auto number = whole_text_as<uint64_t>(value);
  if (!number || *number < rule.least || *number > rule.most) {
    refuse(rule.name, " is \"", value, "\"; set it to a whole number from ", rule.least, " to ", rule.most,
           ", or unset it");
  }
  return *number;
}

}  // namespace

std::optional<std::string> setting_text(Setting setting) {
  const auto index = static_cast<size_t>(setting);
  if (revisions[index] != 0) {
    auto& overrides = immortal<Overrides>();
    const std::lock_guard lock(overrides.mutex);
    if (const auto& value = overrides.values[index]) return value->empty() ? std::nullopt : value;
  }
  return environment_text(kSettingRules[index].name);
}

std::optional<uint64_t> setting_number(Setting setting) {
  const auto value = setting_text(setting);
  if (!value) return std::nullopt;
  return parse_setting(kSettingRules[static_cast<size_t>(setting)], *value);
}

Setting find_setting(std::string_view name) {
  std::vector<const char*> known;
  for (const SettingRule& rule : kSettingRules) {
    if (name == rule.name) return static_cast<Setting>(known.size());
    known.push_back(rule.name);
  }
  refuse("there is no setting \"", name, "\"; there are ", join(known));
}

void override_setting(Setting setting, const std::optional<std::string>& value) {
  const auto index = static_cast<size_t>(setting);
  if (value && !value->empty() && kSettingRules[index].most != 0) parse_setting(kSettingRules[index], *value);
  auto& overrides = immortal<Overrides>();
  {
    const std::lock_guard lock(overrides.mutex);
    overrides.values[index] = value;
    ++revisions[index];
  }
  if (setting == Setting::check) attempt(checks_turned_on);
}

uint64_t setting_revision(Setting setting) noexcept { return revisions[static_cast<size_t>(setting)]; }

}  // namespace gpucore
