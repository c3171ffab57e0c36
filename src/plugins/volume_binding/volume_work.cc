#include "plugins/volume_binding/volume_work.h"

#include <fmt/format.h>

#include "base/json_text.h"
#include "state/volume_reach.h"

namespace berth::plugins {
namespace {

/// Each is refused if its object has changed since the version in it.
HttpRequest patch(std::string path, const Json& change) {
  return {.method = "PATCH",
          .path = std::move(path),
          .headers = {"Content-Type: application/merge-patch+json"},
          .body = text_of(change)};
}

Json metadata(const std::string& version, std::string_view annotation, std::string_view value) {
  return {{"resourceVersion", version}, {"annotations", {{annotation, value}}}};
}

/// Sets the volume's claimRef, from which the volume controller completes the binding.
HttpRequest reserve_volume(const api::PersistentVolume& volume, const api::PersistentVolumeClaim& claim) {
  const Json reference{
      {"apiVersion", "v1"},      {"kind", "PersistentVolumeClaim"}, {"namespace", claim.meta.namespace_name},
      {"name", claim.meta.name}, {"uid", claim.meta.uid},           {"resourceVersion", claim.version}};
  return patch("/api/v1/persistentvolumes/" + url_escape(volume.meta.name),
               {{"metadata", metadata(volume.version, "pv.kubernetes.io/bound-by-controller", "yes")},
                {"spec", {{"claimRef", reference}}}});
}

/// Tells the claim's provisioner which node the volume is for.
HttpRequest select_node(const api::PersistentVolumeClaim& claim, const std::string& node) {
  return patch(fmt::format("/api/v1/namespaces/{}/persistentvolumeclaims/{}", url_escape(claim.meta.namespace_name),
                           url_escape(claim.meta.name)),
               {{"metadata", metadata(claim.version, api::selected_node_annotation, node)}});
}

class PatchCall final : public ApiCall {
 public:
  explicit PatchCall(HttpRequest request) : ApiCall(request.path), request_(std::move(request)) {}

  Step start() override { return {.request = request_}; }
  Step resume(const HttpResponse& response) override {
    outcome.failure = response.ok() ? "" : describe_failure(response);
    return {};
  }

 private:
  HttpRequest request_;
};

class VolumeWait final : public PreBindWork, public std::enable_shared_from_this<VolumeWait> {
 public:
  VolumeWait(ClusterState& cluster, PodId pod, std::vector<VolumeChoice> choices, std::chrono::seconds timeout)
      : cluster_(cluster),
        pod_(pod),
        node_(cluster.pod(pod).node.value()),
        choices_(std::move(choices)),
        timeout_(timeout) {}

  void start(BindingHandle& handle) override {
    deadline_ = handle.now() + timeout_;
    for (const VolumeChoice& choice : choices_) {
      handle.call(std::make_shared<PatchCall>(request_for(choice)),
                  [self = shared_from_this()](const ApiCall::Outcome& outcome) {
                    self->failure_ = self->failure_.empty() ? outcome.failure : self->failure_;
                  });
    }
  }

  Result<bool> poll(Instant now) override {
    const std::expected<bool, std::string> ready =
        failure_.empty() ? volumes_ready(cluster_, pod_, node_) : std::unexpected(failure_);
    if (!ready || (!*ready && now >= deadline_)) {
      return fail("binding volumes: {}", ready ? "timed out" : ready.error());
    }
    return *ready;
  }

  [[nodiscard]] Instant deadline() const override { return deadline_; }

  // If a write did get through, the watch will bring it, and until then a second write fails on its version.
  void stop(BindingHandle& handle) override {
    restore(volumes_);
    restore(claims_);
    handle.notify({.kind = "PersistentVolumeClaim", .action = ActionType::update});
  }

 private:
  HttpRequest request_for(const VolumeChoice& choice) {
    const api::PersistentVolumeClaim& claim = *cluster_.storage().find<api::PersistentVolumeClaim>(choice.claim);
    if (choice.volume.empty()) {
      claims_.emplace_back(claim).selected_node.reset();
      return select_node(claim, cluster_.nodes().name(node_));
    }
    const api::PersistentVolume& volume = *cluster_.storage().find<api::PersistentVolume>(choice.volume);
    volumes_.emplace_back(volume).claim.reset();
    return reserve_volume(volume, claim);
  }

  /// Puts back the objects that were assumed changed, unless the watch has brought newer ones.
  template <typename T>
  void restore(const std::vector<T>& objects) {
    for (const T& object : objects) {
      if (const T* stored = cluster_.storage().find<T>(object.meta.key());
          stored != nullptr && stored->version == object.version) {
        store(cluster_, object);
      }
    }
  }

  ClusterState& cluster_;
  PodId pod_;
  NodeId node_;
  std::vector<VolumeChoice> choices_;
  std::chrono::seconds timeout_;
  Instant deadline_ = Instant::max();
  std::string failure_;
  // As the API server had them.
  std::vector<api::PersistentVolume> volumes_;
  std::vector<api::PersistentVolumeClaim> claims_;
};

}  // namespace

std::shared_ptr<PreBindWork> bind_volumes(ClusterState& cluster, PodId pod, std::vector<VolumeChoice> choices,
                                          std::chrono::seconds timeout) {
  return std::make_shared<VolumeWait>(cluster, pod, std::move(choices), timeout);
}

}  // namespace berth::plugins
