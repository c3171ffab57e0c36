#include <fmt/format.h>

#include <algorithm>

#include "api/decode/values.h"
#include "framework/filter_results.h"
#include "plugins/dynamic_resources/claim_work.h"
#include "plugins/dynamic_resources/decode.h"
#include "plugins/dynamic_resources/search.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

using devices::OpenClaim;
using devices::Search;
using Outcome = Search::Outcome;

enum class Fault : std::uint8_t { refused, no_devices, gave_up, out_of_reach };

constexpr auto reasons = std::to_array<std::string_view>({"cannot allocate all claims", "cannot allocate all claims",
                                                          "timed out trying to allocate devices",
                                                          "resourceclaim not available on the node"});

/// A pod's claims, by how far they have got.
struct Claims {
  std::vector<const api::ResourceClaim*> allocated;
  std::vector<OpenClaim> open;
  std::optional<MissingObject> missing;

  Claims() = default;
  Claims(const DeviceStore& table, const api::Pod& pod) {
    for (const api::PodClaim& entry : pod.spec->handling->claims) {
      DeviceStore::Reference found = table.look_up(pod, entry);
      const api::ResourceClaim* claim = found.claim;
      if (!found.obstacle.empty()) {
        missing = {.reason = std::move(found.obstacle), .kind = api::ResourceClaim::kind, .key = std::move(found.key)};
        return;
      }
      if (claim != nullptr && claim->allocation) {
        allocated.push_back(claim);
      } else if ((claim != nullptr || found.model != nullptr) &&
                 std::ranges::count(open, found.key, &OpenClaim::key) == 0) {
        open.push_back({.key = std::move(found.key), .wishes = claim != nullptr ? claim->wishes : found.model->wishes});
      }
    }
  }
};

bool is_reserved(const api::ResourceClaim& claim, const api::Meta& pod) {
  return std::ranges::any_of(claim.consumers, [&](const api::Consumer& one) { return one.is(pod); });
}

NodeSet nodes_reaching(const api::ResourceClaim& claim, const ClusterState& cluster) {
  return claim.allocation && !claim.allocation->node_terms.empty()
             ? cluster.matcher().select(claim.allocation->node_terms)
             : cluster.nodes().present();
}

std::string describe(const std::string& key, const api::Allocation& allocation) {
  std::vector<std::string> devices(allocation.devices.size());
  std::ranges::transform(allocation.devices, devices.begin(), [](const api::AllocatedDevice& one) {
    return fmt::format("{}/{}/{} for {}", one.driver, one.pool, one.device, one.request);
  });
  return fmt::format("The claim {} has {}.", key,
                     devices.empty() ? "no devices" : fmt::to_string(fmt::join(devices, ", ")));
}

class DynamicResources final : public PreEnqueuePlugin,
                               public PreFilterPlugin,
                               public FilterPlugin,
                               public EnqueueExtensions,
                               public PreFilterExtensions,
                               public PostFilterPlugin,
                               public ExplainPlugin,
                               public ReservePlugin,
                               public PreBindPlugin {
 public:
  explicit DynamicResources(DeviceStore& devices) : devices_(devices) {}

  [[nodiscard]] std::optional<std::string> hold(const api::Pod& pod) const override {
    constexpr std::size_t most_claims = 64;
    return pod.spec->handling->claims.size() > most_claims
               ? std::optional(fmt::format("has more than {} resource claims, which is the limit", most_claims))
               : std::nullopt;
  }

  [[nodiscard]] std::optional<MissingObject> awaited(const ClusterState& cluster, const api::Pod& pod) const override {
    return Claims(devices_of(cluster), pod).missing;
  }

  PreFilterResult pre_filter(const CycleState& cycle) override {
    return has_claims(cycle) ? PreFilterResult{.refusal = prepare(cycle), .requeue_on = EventSet(api::device_kinds())}
                             : PreFilterResult();
  }

  void filter(const CycleState& cycle, FilterResults& results) override {
    if (!has_claims(cycle) || !results.veto().empty()) {
      return;
    }
    refusal_ = prepare(cycle);
    if (!refusal_.empty()) {  // The pre-filter is off.
      results.add({.tag = index(Fault::refused)}) -= cycle.cluster.nodes().present();
      return;
    }
    update(cycle.cluster);
    if (const NodeSet broken = results.survivors() & survey_->by_outcome[index(Outcome::error)]; !broken.empty()) {
      Search search = search_on(cycle.cluster, *broken.begin());
      search.run();
      results.abort(search.error());
      return;
    }
    NodeSet& with_devices = results.add({.tag = index(Fault::no_devices), .reads_pods = true});
    with_devices -= survey_->by_outcome[index(Outcome::none)];
    with_devices -= survey_->by_outcome[index(Outcome::error)];
    results.add({.tag = index(Fault::gave_up)}) -= survey_->by_outcome[index(Outcome::gave_up)];
    NodeSet& in_reach = results.add({.tag = index(Fault::out_of_reach)});
    for (const api::ResourceClaim* claim : claims_.allocated) {
      in_reach &= nodes_reaching(*claim, cycle.cluster);
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t tag) const override {
    return std::string(reasons.at(tag));
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId node) const override {
    if (tag == index(Fault::refused) || tag == index(Fault::gave_up)) {
      return tag == index(Fault::refused) ? refusal_ : "there are too many ways to choose its devices";
    }
    if (tag == index(Fault::no_devices)) {
      Search search = search_on(cycle.cluster, node);
      return search.run() == Outcome::error ? search.error() : search.shortfall();
    }
    for (const api::ResourceClaim* claim : claims_.allocated) {
      if (claim->allocation && !nodes_reaching(*claim, cycle.cluster).contains(node)) {
        return fmt::format("the devices of the claim {} need {}", claim->meta.name,
                           api::to_string(claim->allocation->node_terms));
      }
    }
    return "";
  }

  [[nodiscard]] EventSet events_to_register() const override { return EventSet(api::device_kinds()); }

  // Moving pods can free devices. Preemption cannot: a claim is freed only after its pod has gone.
  void focus(const CycleState& /*cycle*/, NodeId node) override { focus_ = node; }
  [[nodiscard]] bool passes(std::size_t /*tag*/) const override {
    return !survey_->by_outcome[index(Outcome::none)].contains(focus_) &&
           !survey_->by_outcome[index(Outcome::error)].contains(focus_);
  }

  PostFilterResult post_filter(const CycleState& cycle, FilterResults& results) override {
    const auto is_own = [&](const api::Consumer& one) { return one.is(cycle.pod.object.meta); };
    for (const Check* check : results.checks()) {
      if (check->filter->plugin != this || check->test.tag != index(Fault::out_of_reach)) {
        continue;
      }
      for (const api::ResourceClaim* claim : claims_.allocated) {
        if (std::ranges::all_of(claim->consumers, is_own) &&
            !check->refused.is_subset_of(nodes_reaching(*claim, cycle.cluster))) {
          return {.release = deallocate_claim(devices_, *claim, cycle.pod.object)};
        }
      }
    }
    return {};
  }

  void comment_on_choice(const CycleState& cycle, NodeId node, std::vector<std::string>& notes) override {
    if (!has_claims(cycle)) {
      return;
    }
    for (const api::ResourceClaim& claim : settle(cycle, node).value_or(std::vector<api::ResourceClaim>())) {
      notes.push_back(describe(claim.meta.key(), claim.allocation.value_or(api::Allocation())));
    }
  }

  std::optional<std::string> reserve(const CycleState& cycle, NodeId node, ClusterState& /*cluster*/) override {
    reservations_.clear();
    if (!has_claims(cycle)) {
      return std::nullopt;
    }
    Result<std::vector<api::ResourceClaim>> settled = settle(cycle, node);
    if (!settled) {
      return settled.error().message;
    }
    const api::Meta& pod = cycle.pod.object.meta;
    for (api::ResourceClaim& claim : *settled) {
      const std::string key = claim.meta.key();
      const bool is_new = !is_reserved(claim, pod);

      claim.consumers.insert(claim.consumers.end(), is_new ? 1 : 0, {.name = pod.name, .uid = pod.uid});
      reservations_.push_back({.claim = key,
                               .allocates = std::ranges::count(claims_.open, key, &OpenClaim::key) > 0,
                               .adds_consumer = is_new});
      devices_.set(key, std::optional(std::move(claim)));
    }
    return std::nullopt;
  }

  std::shared_ptr<PreBindWork> pre_bind(const CycleState& cycle, NodeId /*node*/) override {
    return reservations_.empty() ? nullptr : reserve_claims(devices_, cycle.pod.object, reservations_);
  }

  void unreserve(const PodRecord& pod, BindingHandle& handle) override {
    unreserve_claims(devices_, pod.object, handle);
  }

 private:
  /// The outcome on every node for claims with some wishes. A node is searched again only when its devices change
  /// hands.
  struct NodeOutcomes {
    std::optional<devices::Order> order;
    std::vector<std::uint64_t> revisions;
    std::array<NodeSet, 4> by_outcome;
    std::vector<Shared<api::DeviceClaim>> wishes;  ///< Which the order points into.
  };

  static bool has_claims(const CycleState& cycle) { return !cycle.shape.spec->handling->claims.empty(); }

  /// Sets the claims and their survey, or else says why the pod can go nowhere.
  std::string prepare(const CycleState& cycle) {
    const ClusterState& cluster = cycle.cluster;
    claims_ = Claims(devices_of(cluster), cycle.pod.object);
    if (claims_.missing) {
      return claims_.missing->reason;
    }
    for (const api::ResourceClaim* claim : claims_.allocated) {
      constexpr std::size_t most_consumers = 256;
      if (claim->consumers.size() >= most_consumers && !is_reserved(*claim, cycle.pod.object.meta)) {
        return fmt::format("the claim {} is reserved for {} pods, which is the limit", claim->meta.key(),
                           most_consumers);
      }
    }
    inventory_.refresh(cluster);
    std::vector<Shared<api::DeviceClaim>> wishes(claims_.open.size());
    std::ranges::transform(claims_.open, wishes.begin(), &OpenClaim::wishes);
    auto [survey, hit] = surveys_.lookup(wishes, inventory_.version());
    survey_ = &survey;
    if (hit && survey.order) {
      return "";
    }
    survey = {.revisions = std::vector<std::uint64_t>(cluster.nodes().capacity()), .wishes = std::move(wishes)};
    survey.by_outcome.fill(NodeSet(cluster.nodes().capacity()));
    Result<devices::Order> order = devices::make_order(claims_.open, devices_of(cluster), inventory_);
    if (!order) {
      return order.error().message;
    }
    survey.order = std::move(*order);
    return "";
  }

  [[nodiscard]] Search search_on(const ClusterState& cluster, NodeId node) const {
    static const devices::Order nothing;
    return {survey_->order ? *survey_->order : nothing, claims_.open, inventory_.of(node), devices_of(cluster)};
  }

  void update(const ClusterState& cluster) {
    for (const NodeId node : cluster.nodes().present()) {
      if (const std::uint64_t now = inventory_.of(node).revision();
          std::exchange(survey_->revisions[index(node)], now) != now) {
        const Outcome outcome = search_on(cluster, node).run();
        std::ranges::for_each(survey_->by_outcome, [&](NodeSet& nodes) { nodes.erase(node); });
        survey_->by_outcome[index(outcome)].insert(node);
      }
    }
  }

  /// All the pod's claims, as they would be with it on that node.
  Result<std::vector<api::ResourceClaim>> settle(const CycleState& cycle, NodeId node) {
    const std::string refusal = prepare(cycle);
    if (!refusal.empty()) {
      return fail("{}", refusal);
    }
    Search search = search_on(cycle.cluster, node);
    if (search.run() != Outcome::found) {
      return fail("{}", reasons[index(Fault::no_devices)]);
    }
    std::vector<api::ResourceClaim> settled;
    std::vector<api::Allocation> allocations = search.allocations();
    for (std::size_t position = 0; position < allocations.size(); ++position) {
      const auto& [key, wishes] = claims_.open[position];
      const auto* stored = devices_of(cycle.cluster).find<api::ResourceClaim>(key);
      const std::string& namespace_name = cycle.shape.namespace_name;
      settled.push_back(stored != nullptr ? *stored
                                          : api::ResourceClaim{.meta = {.name = key.substr(namespace_name.size() + 1),
                                                                        .namespace_name = namespace_name},
                                                               .wishes = wishes});
      settled.back().allocation = std::move(allocations[position]);
    }
    std::ranges::transform(claims_.allocated, std::back_inserter(settled),
                           [](const api::ResourceClaim* one) { return *one; });
    return settled;
  }

  DeviceStore& devices_;
  devices::DeviceIndex inventory_;
  SlotCache<std::vector<Shared<api::DeviceClaim>>, NodeOutcomes> surveys_{256};
  Claims claims_;
  NodeOutcomes* survey_ = nullptr;
  NodeId focus_{};
  std::string refusal_;
  std::vector<ClaimHolds::Reservation> reservations_;
};

std::unique_ptr<Plugin> make_dynamic_resources(const api::Field& args, const Handle& handle) {
  args.allow({"apiVersion", "kind", "filterTimeout"});
  api::decode_duration(
      args["filterTimeout"]);  // The search is bounded by its steps, so that no answer depends on a clock.
  return std::make_unique<DynamicResources>(handle.cluster.extend<DeviceStore>());
}

}  // namespace

/// Keeps a pod to the nodes where its resource claims have devices or can get them, and allocates those.
Registration dynamic_resources_plugin() {
  using enum Point;
  return {.name = "DynamicResources",
          .points = {pre_enqueue, pre_filter, filter, post_filter, reserve, pre_bind},
          .make = make_dynamic_resources,
          .kinds = api::device_kinds(),
          .need = {.name = "a resource claim",
                   .is_in = [](const api::PodSpec& pod) { return !pod.handling->claims.empty(); }}};
}

}  // namespace berth::plugins
