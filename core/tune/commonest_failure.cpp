#include "core/tune/commonest_failure.hpp"

#include <map>
#include <string_view>
#include <utility>

#include "core/support/digits.hpp"
#include "core/support/text.hpp"

namespace gpucore::tune {
namespace {

// In the order of the statuses.
constexpr std::string_view kFates[] = {"were measured",       "did not compile", "could not be launched",
                                       "gave a wrong result", "faulted",         "hung",
                                       "ended their process"};

// The first line that names an error, or else the first of all, without its numbers. The rest of a compiler's
// log quotes source, which macros change.
std::string reason_in(std::string_view message) {
  if (const size_t error = message.find("error: "); error != std::string_view::npos)
    message.remove_prefix(error);
  std::string reason(message.substr(0, message.find('\n')));
  std::erase_if(reason, [](char c) { return is_digit(c) || c == '.' || c == '-'; });
  return reason;
}

}  // namespace

std::string commonest_failure(const Space& space, const Trials& trials, std::optional<TrialStatus> only) {
  struct Tally {
    const Trial* first = nullptr;
    size_t count = 0;
  };
  std::map<std::pair<TrialStatus, std::string>, Tally> tallies;
  Tally most;
  for (const Trial& trial : trials) {
    if (trial.status == TrialStatus::measured || (only && trial.status != only)) continue;
    Tally& tally = tallies.try_emplace({trial.status, reason_in(trial.message)}, Tally{&trial}).first->second;
    if (++tally.count > most.count) most = tally;
  }
  if (most.first == nullptr) return "";
  return text(most.count, " of ", trials.size(), ' ', kFates[static_cast<size_t>(most.first->status)],
              ", such as ", space.describe(most.first->point), ": ", most.first->message);
}

}  // namespace gpucore::tune
