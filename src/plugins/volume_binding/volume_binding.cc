#include <algorithm>
#include <array>

#include "framework/filter_results.h"
#include "plugins/registry.h"
#include "plugins/volume_binding/claim_matcher.h"
#include "plugins/volume_binding/storage_scorer.h"
#include "plugins/volume_binding/volume_work.h"
#include "state/volume_reach.h"

namespace berth::plugins {
namespace {

enum class Fault : std::uint8_t { out_of_reach, no_volume, no_space, volume_missing };

constexpr auto reasons = std::to_array<std::string_view>({
    "node(s) didn't match PersistentVolume's node affinity",
    "node(s) didn't find available persistent volumes to bind",
    "node(s) did not have enough free storage",
    "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
});

std::string objection(const api::Meta& pod, const api::PodVolume& volume, const api::PersistentVolumeClaim* claim) {
  const std::string name = volume.claim_name(pod.name);
  if (claim == nullptr) {
    return volume.ephemeral
               ? fmt::format("waiting for ephemeral volume controller to create the persistentvolumeclaim \"{}\"", name)
               : fmt::format("persistentvolumeclaim \"{}\" not found", name);
  }
  if (claim->lost) {
    return fmt::format(R"(persistentvolumeclaim "{}" bound to non-existent persistentvolume "{}")", name,
                       claim->spec.volume_name);
  }
  if (claim->meta.terminating) {
    return fmt::format("persistentvolumeclaim \"{}\" is being deleted", name);
  }
  // A pod that is being applied has no uid yet.
  if (volume.ephemeral && (pod.uid.empty() ? claim->meta.owner->name != pod.name : claim->owner_uid != pod.uid)) {
    return fmt::format("PVC {} was not created for pod {} (pod is not owner)", claim->meta.key(), pod.key());
  }
  return "";
}

/// A pod's claims, by how far they have got.
struct Claims {
  std::vector<const api::PersistentVolumeClaim*> bound;
  std::vector<const api::PersistentVolumeClaim*> waiting;  ///< For their first consumer.
  std::string refusal;

  explicit Claims(const CycleState& cycle) {
    const Storage& storage = cycle.cluster.storage();
    const api::Meta& pod = cycle.pod.object.meta;
    bool has_immediate = false;
    for (const api::PodVolume& volume : *cycle.shape.spec->volumes) {
      if (volume.claim.empty() && !volume.ephemeral) {
        continue;
      }
      const api::PersistentVolumeClaim* claim = storage.claim_of(pod, volume);
      refusal = objection(pod, volume, claim);
      if (!refusal.empty()) {
        return;
      }
      const api::StorageClass* storage_class = storage.class_of(*claim);
      if (claim->is_bound()) {
        bound.push_back(claim);
      } else if (claim->spec.volume_name.empty() && storage_class != nullptr && storage_class->waits_for_consumer) {
        waiting.push_back(claim);
      } else {
        has_immediate = true;
      }
    }
    refusal = has_immediate ? "pod has unbound immediate PersistentVolumeClaims" : "";
  }
};

class VolumeBinding : public PreFilterPlugin,
                      public FilterPlugin,
                      public EnqueueExtensions,
                      public RefusalFacts,
                      public ReservePlugin,
                      public PreBindPlugin {
 public:
  explicit VolumeBinding(std::chrono::seconds timeout) : timeout_(timeout) {}

  PreFilterResult pre_filter(const CycleState& cycle) override {
    return cycle.shape.spec->volumes
               ? PreFilterResult{.refusal = Claims(cycle).refusal, .requeue_on = EventSet::storage()}
               : PreFilterResult();
  }

  void filter(const CycleState& cycle, FilterResults& results) override {
    if (!cycle.shape.spec->volumes || !results.veto().empty()) {
      return;
    }
    findings_.clear();
    const Claims claims(cycle);
    const NodeSet& all = cycle.cluster.nodes().present();
    if (!claims.refusal.empty()) {  // The pre-filter is off.
      findings_.push_back({.fault = Fault::no_volume, .detail = claims.refusal, .nodes = all});
    } else {
      check_bound(cycle.cluster, claims.bound);
      for (ClaimMatcher::Failure& failure : matcher_.failures(cycle.cluster, claims.waiting, all)) {
        const api::StorageClass* storage_class = cycle.cluster.storage().class_of(*failure.claim);
        findings_.push_back({.fault = failure.lacks_space ? Fault::no_space : Fault::no_volume,
                             .detail = describe(failure),
                             .nodes = std::move(failure.nodes),
                             .wanted = storage_class != nullptr ? &storage_class->allowed_topologies : nullptr});
      }
    }
    for (std::size_t tag = 0; tag < findings_.size(); ++tag) {
      results.add({.tag = tag, .with_previous = tag > 0}) -= findings_[tag].nodes;
    }
  }

  [[nodiscard]] std::string reason(const CycleState& cycle, std::size_t tag) const override {
    if (findings_[tag].fault == Fault::out_of_reach &&
        !cycle.cluster.features().has(api::Feature::volume_affinity_reworded)) {
      return "node(s) had volume node affinity conflict";
    }
    return std::string(reasons.at(index(findings_[tag].fault)));
  }
  [[nodiscard]] std::string detail(const CycleState& /*cycle*/, std::size_t tag, NodeId /*node*/) const override {
    return findings_[tag].detail;
  }
  [[nodiscard]] std::vector<api::NodeTerm> wanted(const CycleState& /*cycle*/, std::size_t tag) const override {
    const std::vector<api::NodeTerm>* terms = findings_[tag].wanted;
    return terms != nullptr ? *terms : std::vector<api::NodeTerm>();
  }
  [[nodiscard]] EventSet events_to_register() const override { return EventSet::storage(); }

  std::optional<std::string> reserve(const CycleState& cycle, NodeId node, ClusterState& cluster) override {
    work_.reset();
    const Claims claims(cycle);
    if (claims.waiting.empty()) {
      return std::nullopt;
    }
    NodeSet only(cluster.nodes().capacity());
    only.insert(node);
    const ClaimMatcher::Outcome outcome = matcher_.match(cluster, claims.waiting, std::move(only));
    if (!outcome.failures.empty()) {  // The filter is off.
      return describe(outcome.failures.front());
    }
    std::vector<VolumeChoice> choices;
    std::vector<api::Object> assumed;  // Stored last, since storing one ends the life of the pointers to it.
    for (const auto& [claim, volume] : outcome.matches) {
      if (volume != nullptr && !volume->claim) {
        choices.push_back({.claim = claim->meta.key(), .volume = volume->meta.name});
        api::PersistentVolume taken = *volume;
        taken.claim = {.namespace_name = claim->meta.namespace_name, .name = claim->meta.name, .uid = claim->meta.uid};
        assumed.emplace_back(std::move(taken));
      } else if (volume == nullptr && !claim->selected_node) {
        choices.push_back({.claim = claim->meta.key()});
        api::PersistentVolumeClaim ordered = *claim;
        ordered.selected_node = cluster.nodes().name(node);
        assumed.emplace_back(std::move(ordered));
      }
    }
    for (api::Object& object : assumed) {
      store(cluster, std::move(object));
    }
    work_ = bind_volumes(cluster, cycle.id, std::move(choices), timeout_);
    return std::nullopt;
  }

  std::shared_ptr<PreBindWork> pre_bind(const CycleState& /*cycle*/, NodeId /*node*/) override {
    return std::move(work_);
  }

 private:
  struct Finding {
    Fault fault;
    std::string detail;
    NodeSet nodes;
    const std::vector<api::NodeTerm>* wanted = nullptr;
  };

  static std::string describe(const ClaimMatcher::Failure& failure) {
    const api::PersistentVolumeClaim& claim = *failure.claim;
    if (claim.selected_node && !failure.lacks_space) {
      return fmt::format("claim {} is being provisioned for node {}", claim.meta.name, *claim.selected_node);
    }
    const std::string wanted =
        fmt::format("{} of class {} for claim {}", claim.spec.traits.size.value_or(api::Quantity()).to_string(true),
                    claim.spec.traits.class_name(), claim.meta.name);
    return failure.lacks_space ? "no room to provision " + wanted
                               : "no volume is free, or can be made here, with " + wanted;
  }

  /// On each node, the first claim that fails decides.
  void check_bound(const ClusterState& cluster, const std::vector<const api::PersistentVolumeClaim*>& claims) {
    NodeSet undecided = cluster.nodes().present();
    for (const api::PersistentVolumeClaim* claim : claims) {
      const auto* volume = cluster.storage().find<api::PersistentVolume>(claim->spec.volume_name);
      NodeSet failing = volume != nullptr ? undecided - nodes_reaching(cluster, *volume) : undecided;
      undecided -= failing;
      findings_.push_back(
          {.fault = volume != nullptr ? Fault::out_of_reach : Fault::volume_missing,
           .detail =
               fmt::format("claim {} is bound to {}, which {}", claim->meta.name, claim->spec.volume_name,
                           volume != nullptr ? "needs " + api::to_string(volume->affinity->terms) : "does not exist"),
           .nodes = std::move(failing),
           .wanted = volume != nullptr ? &volume->affinity->terms : nullptr});
    }
  }

  std::chrono::seconds timeout_;
  ClaimMatcher matcher_;
  std::vector<Finding> findings_;
  std::shared_ptr<PreBindWork> work_;
};

class ScoringVolumeBinding final : public VolumeBinding, public ScorePlugin {
 public:
  ScoringVolumeBinding(std::chrono::seconds timeout, const UtilizationCurve& curve)
      : VolumeBinding(timeout), scorer_(curve) {}

  Scores score(const CycleState& cycle, const NodeSet& feasible) override {
    return cycle.shape.spec->volumes ? scorer_.score(cycle.cluster, Claims(cycle).waiting, feasible) : Scores();
  }

 private:
  StorageScorer scorer_;
};

std::unique_ptr<Plugin> make_volume_binding(const api::Field& args, const Handle& handle) {
  args.allow({"apiVersion", "kind", "bindTimeoutSeconds", "shape"});
  const std::chrono::seconds timeout(args["bindTimeoutSeconds"].int32(0).value_or(600));
  const bool has_shape = !args["shape"].items().empty();
  const UtilizationCurve curve = has_shape ? decode_curve(args["shape"]) : StorageScorer::emptiest_first();
  if (handle.features.has(api::Feature::storage_capacity_scoring)) {
    return std::make_unique<ScoringVolumeBinding>(timeout, curve);
  }
  if (has_shape) {
    args["shape"].object_to("needs the feature gate StorageCapacityScoring");
  }
  return std::make_unique<VolumeBinding>(timeout);
}

}  // namespace

/// Keeps a pod to the nodes that can reach its bound volumes, and finds or orders volumes for its other claims.
Registration volume_binding_plugin() {
  using enum Point;
  return {.name = "VolumeBinding",
          .points = {pre_filter, filter, pre_score, score, reserve, pre_bind},
          .make = make_volume_binding,
          .code = ReasonCode::volume_location};
}

}  // namespace berth::plugins
