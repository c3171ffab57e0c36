#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/decode/values.h"
#include "api/resources.h"
#include "framework/filter_results.h"
#include "framework/normaliser.h"
#include "plugins/dynamic_resources/claim_work.h"
#include "plugins/dynamic_resources/decode.h"
#include "plugins/dynamic_resources/pod_claims.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

using devices::PodClaims;
using Outcome = devices::Search::Outcome;

enum class Fault : std::uint8_t { refused, leftover, no_resource, no_devices, invalid_pool, gave_up, out_of_reach };

constexpr auto reasons = std::to_array<std::string_view>({
    "cannot allocate all claims",
    "cannot schedule extended resource claim",
    "cannot fit resource",
    "cannot allocate all claims",
    "invalid resource pools were encountered",
    "timed out trying to allocate devices",
    "resourceclaim not available on the node",
});

std::string describe(const api::ResourceClaim& claim) {
  std::vector<std::string> devices;
  if (claim.allocation) {
    std::ranges::transform(claim.allocation->devices, std::back_inserter(devices), [](const api::AllocatedDevice& one) {
      return fmt::format("{} for {}", one.key(), one.request);
    });
  }
  return fmt::format("The claim {} has {}.", claim.meta.key(),
                     devices.empty() ? "no devices" : fmt::to_string(fmt::join(devices, ", ")));
}

bool needs_devices(const CycleState& cycle) {
  return !cycle.shape.spec->handling->claims.empty() || !devices::provided_resources(cycle).empty();
}

/// Once a class meets one of a pod's extended resources, kube-scheduler wants the others listed on the node, even those
/// that NodeResourcesFit ignores.
void keep_listing_the_rest(const CycleState& cycle, const std::vector<ResourceId>& provided, NodeSet& nodes) {
  for (const Demand& demand : cycle.shape.demands) {
    const std::string& name = cycle.cluster.resources().name(demand.resource);
    if (demand.asked > 0 && api::is_extended(name) && std::ranges::count(provided, demand.resource) == 0) {
      for (const NodeId node : NodeSet(nodes)) {
        nodes.set(node, cycle.cluster.nodes()[node].allocatable.contains(name));
      }
    }
  }
}

class DynamicResources : public PreEnqueuePlugin,
                         public PreFilterPlugin,
                         public FilterPlugin,
                         public EnqueueExtensions,
                         public PreFilterExtensions,
                         public PostFilterPlugin,
                         public ExplainPlugin,
                         public ReservePlugin,
                         public PreBindPlugin {
 public:
  DynamicResources(DeviceStore& devices, std::chrono::seconds binding_timeout)
      : devices_(devices), binding_timeout_(binding_timeout) {}

  [[nodiscard]] std::optional<std::string> hold(const api::Pod& pod) const override {
    constexpr std::size_t most_claims = 64;
    return pod.spec->handling->claims.size() > most_claims
               ? std::optional(fmt::format("has more than {} resource claims, which is the limit", most_claims))
               : std::nullopt;
  }

  [[nodiscard]] std::optional<MissingObject> awaited(const ClusterState& cluster, const api::Pod& pod) const override {
    return devices::StatedClaims(devices_of(cluster), pod).missing;
  }

  PreFilterResult pre_filter(const CycleState& cycle) override {
    if (!needs_devices(cycle)) {
      return {};
    }
    const Result<> prepared = claims_.prepare(cycle);
    return {.refusal = prepared ? "" : prepared.error().message,
            .requeue_on = EventSet(api::device_kinds()),
            .provides = devices::provided_resources(cycle)};
  }

  void filter(const CycleState& cycle, FilterResults& results) override {
    is_searched_ = false;
    if (!needs_devices(cycle) || !results.veto().empty()) {
      return;
    }
    const NodeSet& all = cycle.cluster.nodes().present();
    if (const Result<> prepared = claims_.prepare(cycle); !prepared) {  // The pre-filter is off.
      refusal_ = prepared.error().message;
      results.add({.tag = index(Fault::refused)}) -= all;
      return;
    }
    if (const std::vector<ResourceId> provided = devices::provided_resources(cycle); !provided.empty()) {
      if (devices_.extended_claim_of(cycle.pod.object.meta) != nullptr) {
        results.add({.tag = index(Fault::leftover)}) -= all;
      }
      keep_listing_the_rest(cycle, provided, results.add({.tag = index(Fault::no_resource)}));
    }
    const PodClaims::Outcomes& outcomes = claims_.search_all(cycle.cluster);
    is_searched_ = true;
    if (const NodeSet broken = results.survivors(outcomes[index(Outcome::error)]); !broken.empty()) {
      devices::Search search = claims_.search_on(cycle.cluster, *broken.begin());
      search.run();
      results.abort(search.error());
      return;
    }
    NodeSet& with_devices = results.add({.tag = index(Fault::no_devices), .reads_pods = true});
    with_devices -= outcomes[index(Outcome::none)];
    with_devices -= outcomes[index(Outcome::error)];
    results.add({.tag = index(Fault::invalid_pool)}) -= outcomes[index(Outcome::invalid_pool)];
    results.add({.tag = index(Fault::gave_up)}) -= outcomes[index(Outcome::gave_up)];
    NodeSet& in_reach = results.add({.tag = index(Fault::out_of_reach)});
    for (const api::ResourceClaim* claim : claims_.allocated()) {
      in_reach &= nodes_reaching(*claim, cycle.cluster);
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t tag) const override {
    return std::string(reasons.at(tag));
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId node) const override {
    switch (static_cast<Fault>(tag)) {
      case Fault::refused:
        return refusal_;
      case Fault::leftover:
        return "an earlier attempt has left a claim for its extended resources, which is deleted first";
      case Fault::no_resource:
        return "it has none of one of the pod's extended resources";
      case Fault::gave_up:
        return "there are too many ways to choose its devices";
      case Fault::out_of_reach:
        return why_out_of_reach(cycle.cluster, node);
      default:
        devices::Search search = claims_.search_on(cycle.cluster, node);
        return search.run() == Outcome::error ? search.error() : search.shortfall();
    }
  }

  [[nodiscard]] EventSet events_to_register() const override { return EventSet(api::device_kinds()); }

  // Moving pods can free devices. Preemption cannot: a claim is freed only after its pod has gone.
  void focus(const CycleState& /*cycle*/, NodeId node) override { focus_ = node; }
  [[nodiscard]] bool passes(std::size_t /*tag*/) const override {
    return !claims_.outcomes()[index(Outcome::none)].contains(focus_) &&
           !claims_.outcomes()[index(Outcome::error)].contains(focus_);
  }

  PostFilterResult post_filter(const CycleState& cycle, FilterResults& results) override {
    const api::Pod& pod = cycle.pod.object;
    if (const api::ResourceClaim* leftover = is_searched_ ? devices_.extended_claim_of(pod.meta) : nullptr) {
      return {.release = release_claim(devices_, *leftover, pod)};
    }
    const auto is_own = [&](const api::Consumer& one) { return one.is(pod.meta); };
    for (const Check* check : results.checks()) {
      if (check->filter->plugin != this || check->test.tag != index(Fault::out_of_reach)) {
        continue;
      }
      for (const api::ResourceClaim* claim : claims_.allocated()) {
        if (std::ranges::all_of(claim->consumers, is_own) &&
            !check->refused.is_subset_of(nodes_reaching(*claim, cycle.cluster))) {
          return {.release = release_claim(devices_, *claim, pod)};
        }
      }
    }
    return {};
  }

  void comment_on_choice(const CycleState& cycle, NodeId node, std::vector<std::string>& notes) override {
    if (!needs_devices(cycle)) {
      return;
    }
    if (const Result<PodClaims::Settlement> settled = settle(cycle, node)) {
      std::ranges::transform(settled->claims, std::back_inserter(notes), describe);
    }
  }

  std::optional<std::string> reserve(const CycleState& cycle, NodeId node, ClusterState& /*cluster*/) override {
    plan_ = {.binding_timeout = binding_timeout_};
    if (!needs_devices(cycle)) {
      return std::nullopt;
    }
    Result<PodClaims::Settlement> settled = settle(cycle, node);
    if (!settled) {
      return settled.error().message;
    }
    const api::Meta& pod = cycle.pod.object.meta;
    plan_.mappings = std::move(settled->mappings);
    for (api::ResourceClaim& claim : settled->claims) {
      const std::string key = claim.meta.key();
      const bool is_new = !devices::is_reserved(claim, pod);
      claim.consumers.insert(claim.consumers.end(), is_new ? 1 : 0, {.name = pod.name, .uid = pod.uid});
      plan_.reservations.push_back(
          {.claim = key, .allocates = plan_.reservations.size() < settled->newly_allocated, .adds_consumer = is_new});
      devices_.set(key, std::optional(std::move(claim)));
    }
    return std::nullopt;
  }

  std::shared_ptr<PreBindWork> pre_bind(const CycleState& cycle, NodeId /*node*/) override {
    return plan_.reservations.empty() ? nullptr : reserve_claims(devices_, cycle.pod.object, plan_);
  }

  void unreserve(const PodRecord& pod, BindingHandle& handle) override {
    unreserve_claims(devices_, pod.object, handle);
  }

 protected:
  /// Null unless the filter has just searched for the pod's devices.
  [[nodiscard]] const PodClaims* searched() const { return is_searched_ ? &claims_ : nullptr; }

 private:
  /// Why no pod can use the claim's devices as they are. Empty if one can.
  [[nodiscard]] std::string binding_failure(const api::ResourceClaim& claim, const ClusterState& cluster) const {
    if (!claim.allocation || !cluster.features().has(api::Feature::dra_binding_conditions)) {
      return "";
    }
    const Result<bool> is_ready = claim.is_ready_to_bind();
    if (!is_ready) {
      return is_ready.error().message;
    }
    const bool is_late =
        cluster.date() != api::not_yet && claim.allocation->made < cluster.date() - binding_timeout_.count();
    return !*is_ready && is_late
               ? fmt::format("the devices of the claim {} did not become ready in time", claim.meta.name)
               : "";
  }

  [[nodiscard]] NodeSet nodes_reaching(const api::ResourceClaim& claim, const ClusterState& cluster) const {
    if (!binding_failure(claim, cluster).empty()) {
      return NodeSet(cluster.nodes().capacity());
    }
    return claim.allocation && !claim.allocation->node_terms.empty()
               ? cluster.matcher().select(claim.allocation->node_terms)
               : cluster.nodes().present();
  }

  [[nodiscard]] std::string why_out_of_reach(const ClusterState& cluster, NodeId node) const {
    for (const api::ResourceClaim* claim : claims_.allocated()) {
      if (claim->allocation && !nodes_reaching(*claim, cluster).contains(node)) {
        const std::string failure = binding_failure(*claim, cluster);
        return !failure.empty() ? failure
                                : fmt::format("the devices of the claim {} need {}", claim->meta.name,
                                              api::to_string(claim->allocation->node_terms));
      }
    }
    return "";
  }

  Result<PodClaims::Settlement> settle(const CycleState& cycle, NodeId node) {
    BERTH_TRY(claims_.prepare(cycle));
    std::optional<PodClaims::Settlement> settled = claims_.settle(cycle, node);
    return settled ? Result<PodClaims::Settlement>(std::move(*settled)) : fail("{}", reasons[index(Fault::no_devices)]);
  }

  DeviceStore& devices_;
  std::chrono::seconds binding_timeout_;
  PodClaims claims_;
  bool is_searched_ = false;
  NodeId focus_{};
  std::string refusal_;
  ReservationPlan plan_;
};

/// Prefers the nodes that meet the earlier options of firstAvailable.
class ScoringDynamicResources final : public DynamicResources, public ScorePlugin {
 public:
  using DynamicResources::DynamicResources;

  Scores score(const CycleState& /*cycle*/, const NodeSet& feasible) override {
    if (searched() == nullptr) {
      return {};
    }
    searched()->rate(normaliser_.start(feasible.capacity()));
    const double highest = normaliser_.range(feasible).max;
    return highest == 0 ? Scores() : Scores{.by_node = normaliser_.rescale({.slope = top_score, .divisor = highest})};
  }

 private:
  Normaliser normaliser_;
};

std::unique_ptr<Plugin> make_dynamic_resources(const api::Field& args, const Handle& handle) {
  using std::chrono::seconds;
  args.allow({"apiVersion", "kind", "filterTimeout", "bindingTimeout"});
  // The search is bounded by its steps, so that no answer depends on a clock.
  api::decode_duration(args["filterTimeout"]);
  const auto timeout = std::chrono::floor<seconds>(api::decode_duration(args["bindingTimeout"]).value_or(seconds(600)));
  if (timeout < seconds(1)) {
    args["bindingTimeout"].fail("must be at least 1s");
  } else if (args["bindingTimeout"] && !handle.features.has(api::Feature::dra_binding_conditions)) {
    args["bindingTimeout"].object_to("needs the feature gate DRADeviceBindingConditions");
  }
  auto& store = handle.cluster.extend<DeviceStore>();
  if (handle.features.has(api::Feature::dra_extended_resource)) {
    handle.cluster.extend<devices::DeviceTotals>();
  }
  if (handle.features.has(api::Feature::dra_scoring) && handle.features.has(api::Feature::dra_prioritized_list)) {
    return std::make_unique<ScoringDynamicResources>(store, timeout);
  }
  return std::make_unique<DynamicResources>(store, timeout);
}

}  // namespace

/// Keeps a pod to the nodes where its resource claims have devices or can get them, and allocates those.
Registration dynamic_resources_plugin() {
  using enum Point;
  return {.name = "DynamicResources",
          .points = {pre_enqueue, pre_filter, filter, post_filter, score, reserve, pre_bind},
          .make = make_dynamic_resources,
          .default_weight = 2,
          .feature = api::Feature::dynamic_resource_allocation,
          .kinds = api::device_kinds(),
          .need = {.name = "a resource claim",
                   .is_in = [](const api::PodSpec& pod) { return !pod.handling->claims.empty(); }}};
}

}  // namespace berth::plugins
