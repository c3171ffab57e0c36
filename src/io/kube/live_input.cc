#include "io/kube/live_input.h"

#include "api/autoscaler.h"
#include "api/decode/answer.h"
#include "io/kube/server_version.h"

namespace berth {
namespace {

using Versions = std::set<std::string, std::less<>>;

/// Of all groups but the core. Most kinds that berth reads are in none, and this spares asking for each. Nothing if
/// the server does not say.
std::optional<Versions> served_versions(ApiClient& client) {
  const HttpResponse response = client.call({.path = "/apis"});
  Answer answer(response.body);
  Versions versions;
  for (const api::Field group : answer["groups"].required().items()) {
    for (const api::Field version : group["versions"].items()) {
      versions.insert(version["groupVersion"].string());
    }
  }
  return response.ok() && answer.is_sound() ? std::optional(std::move(versions)) : std::nullopt;
}

class ClusterReader {
 public:
  ClusterReader(ApiClient& client, api::Pool& pool, api::Input& input)
      : client_(client), decoder_{.pool = pool}, input_(input), served_(served_versions(client)) {}

  Result<> read(const api::Kind& kind) { return read(kind, kind); }

 private:
  /// `kind` is `registered` in one of its versions.
  Result<> read(const api::Kind& kind, const api::Kind& registered) {
    if (kind.provider != api::Kind::Provider::kubernetes && kind.api_version != "v1" && served_ &&
        !served_->contains(kind.api_version)) {
      return kind.older_versions.empty() ? Result<>() : read(kind.older(), registered);
    }
    std::optional<ListOutcome> outcome;
    list_all(
        client_, decoder_, kind, [&](api::Document::Index item) { take(kind, item); },
        [&](ListOutcome result) { outcome = std::move(result); });
    client_.run_until([&] { return outcome.has_value(); });
    BERTH_TRY(understood_);
    if (!outcome || *outcome) {
      return {};
    }
    if (is_absent(kind, outcome->error())) {
      return kind.older_versions.empty() ? Result<>() : read(kind.older(), registered);
    }
    const std::string cause =
        fmt::format("cannot list {} at {}: {}", kind.resource, client_.server(), describe_failure(outcome->error()));
    const bool is_forbidden = outcome->error().status == 403;
    if (!is_forbidden && kind.provider != api::Kind::Provider::extension) {
      return fail("{}", cause);
    }
    input_.unlisted.push_back({.kind = &registered, .cause = cause, .is_forbidden = is_forbidden});
    return {};
  }

  bool is_absent(const api::Kind& kind, const HttpResponse& refusal) {
    return kind.provider != api::Kind::Provider::kubernetes &&
           (refusal.status == 404 ||
            (refusal.status == 403 && is_not_served(kind, client_.call(discovery_request(kind)))));
  }

  void take(const api::Kind& kind, api::Document::Index item) {
    if (!kind.is_object()) {
      api::DecodeContext reading{.document = decoder_.document, .root = item};
      const api::Meta meta = api::decode_meta(reading.object(), kind, "", decoder_.pool);
      input_.add(api::decode_autoscaler(reading.object(), kind, meta),
                 {.document = decoder_.document, .root = item, .kind = kind, .meta = meta, .origin = origin_});
      if (reading.error && understood_) {
        understood_ = fail("{}", api::locate(origin_, kind.name, meta.name, *reading.error));
      }
      return;
    }
    StoredObject stored = decoder_.decode(kind, item);
    set_aside_unknown(stored, kind, input_);
    const api::Manifest& manifest =
        input_.add({.object = std::move(stored.object), .origin = origin_}, decoder_.document, item, kind);
    if (const api::Meta& meta = api::meta_of(manifest.object); kind.name == "Deployment" && !meta.terminating) {
      api::DecodeContext reading{.document = decoder_.document, .root = item};
      if (const api::Field profiles = reading.object()["metadata"]["annotations"]["berth.dev/profiles"]) {
        input_.installed_profiles[meta.key()] = profiles.string();
      }
    }
    if (stored.problem && understood_) {
      understood_ = fail("{}", manifest.locate(*stored.problem));
    }
  }

  ApiClient& client_;
  Decoder decoder_;
  api::Input& input_;
  std::optional<Versions> served_;
  api::Origin origin_ = cluster_origin();
  Result<> understood_;
};

}  // namespace

api::Origin cluster_origin() { return {.source = std::make_shared<const std::string>("<cluster>"), .line = 1}; }

void set_aside_unknown(StoredObject& stored, const api::Kind& kind, api::Input& input) {
  if (std::optional<api::NotJudged> part =
          stored.problem ? api::set_aside(stored.object, kind, *stored.problem) : std::nullopt) {
    input.not_judged.push_back(std::move(*part));
    stored.problem.reset();
  }
}

Result<> read_cluster(const ClusterAccess& access, std::span<const api::Kind* const> kinds, api::Pool& pool,
                      api::Input& input, const std::function<void()>& authenticated) {
  ApiClient client(access);
  BERTH_TRY(client.authenticate());
  authenticated ? authenticated() : void();
  ClusterReader reader(client, pool, input);
  for (const api::Kind* kind : kinds) {
    BERTH_TRY(kind->resource.empty() ? Result<>() : reader.read(*kind));
  }
  for (const api::Kind& kind : api::autoscaler_kinds()) {
    // Only a horizontal one bears on a plan.
    const bool is_needed = input.needs_vertical_autoscalers || kind.provider == api::Kind::Provider::kubernetes;
    BERTH_TRY(is_needed && !kind.resource.empty() ? reader.read(kind) : Result<>());
  }
  const auto version = ask_version(client);
  if (!version) {
    input.warnings.push_back(version.error().message);
  } else if (const std::optional<api::KubeVersion>& found = *version) {
    input.version.consider({.found = *found, .source = api::VersionChoice::Source::api_server});
  }
  return {};
}

}  // namespace berth
