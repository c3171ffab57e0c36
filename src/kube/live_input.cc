#include "kube/live_input.h"

#include "kube/lister.h"

namespace berth {

Result<> read_cluster(const ClusterAccess& access, api::Pool& pool, api::Input& input) {
  ApiClient client(access);
  BERTH_TRY(client.authenticate());
  Decoder decoder{.pool = pool};
  const api::Origin origin{.source = std::make_shared<const std::string>("<cluster>"), .line = 1};
  for (const api::Kind& kind : api::kinds()) {
    Result<> understood;
    std::optional<ListOutcome> outcome;
    const auto take = [&](StoredObject stored) {
      const api::Manifest& manifest =
          input.manifests.emplace_back(api::Manifest{.object = std::move(stored.object), .origin = origin});
      if (stored.problem && understood) {
        understood = fail("{}", manifest.locate(*stored.problem));
      }
    };
    list_all(client, decoder, kind, take, [&](ListOutcome result) { outcome = std::move(result); });
    client.run_until([&] { return outcome.has_value(); });
    BERTH_TRY(understood);
    if (outcome && !*outcome) {
      const std::string cause =
          fmt::format("cannot list {} at {}: {}", kind.resource, client.server(), describe_failure(outcome->error()));
      if (outcome->error().status != 403 || kind.name == "Pod" || kind.name == "Node") {
        return fail("{}", cause);
      }
      input.warnings.push_back(cause + "; going on without them");
    }
  }
  return {};
}

}  // namespace berth
