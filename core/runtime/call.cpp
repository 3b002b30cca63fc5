#include "core/runtime/call.hpp"

#include "core/runtime/context.hpp"

namespace gpucore {
namespace {

void follow_unless_capturing(Stream& follower, Stream& leader) {
  const Fence fence = leader.fence();
  if (!fence || fence->is_known_done()) return;
  follower.submit_uncaptured("ordering a call", [&](cu::Stream native) {
    return follower.device().driver().cuStreamWaitEvent(native, fence->native(), 0);
  });
}

void launch_among_users(Stream& stream, ForeignStreams others, const LaunchConfig& config,
                        Arguments& arguments) {
  if (stream.is_in_foreign_capture()) return launch_in_order(stream, others, config, arguments);
  std::vector<std::shared_ptr<Stream>> users;
  for (const Resource* memory : arguments.uses().subspan(1)) {
    for (PendingUse::Point& user : memory->users()) {
      if (std::ranges::find(users, user.stream) == users.end()) users.push_back(std::move(user.stream));
    }
  }
  for (const auto& user : users) follow_unless_capturing(stream, *user);
  launch_in_order(stream, others, config, arguments);
  for (const auto& user : users) follow_unless_capturing(*user, stream);
}

}  // namespace

void call(std::optional<cu::Stream> foreign, ForeignStreams others, const LaunchConfig& config,
          Arguments& arguments, const Wait& wait) {
  const bool on_host = arguments.names_host_memory();
  if (foreign && !on_host && others.empty() && arguments.uses().size() == 1) [[likely]]
    return launch_untracked(*foreign, config, arguments);

  const std::shared_ptr<Context> context = Context::open(arguments.kernel().device().id());
  if (!foreign && !on_host) return launch_in_order(*context->default_stream(), others, config, arguments);
  const OwnedStream stream = on_host ? Stream::create(context->shared_device())
                                     : Stream::adopt(context->shared_device(), *foreign, nullptr);
  launch_among_users(*stream, others, config, arguments);
  if (on_host) stream->synchronize(wait);
}

}  // namespace gpucore
