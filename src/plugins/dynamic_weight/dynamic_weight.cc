#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/resources.h"
#include "framework/filter_results.h"
#include "plugins/default_preemption/preemptor.h"
#include "plugins/dynamic_weight/quota_rules.h"
#include "plugins/dynamic_weight/weights.h"
#include "plugins/priority_sort/priority_sort.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

std::string describe_holdings(const ResourceTable& resources, const Tenant& tenant) {
  std::vector<std::string> parts;
  for (const Tenant::Limit& limit : tenant.limits) {
    const std::string& name = resources.name(limit.resource);
    const auto words = [&](const std::optional<std::int64_t>& amount) {
      return amount ? api::format_amount(name, *amount) : "none";
    };
    parts.push_back(fmt::format("{} {} (min {}, max {})",
                                api::format_at_most(name, tenant.account(limit.resource).held), name, words(limit.min),
                                words(limit.max)));
  }
  return parts.empty() ? "a quota without limits" : fmt::to_string(fmt::join(parts, ", "));
}

class DynamicWeight final : public PrioritySort,
                            public FairSharePolicy,
                            public FilterPlugin,
                            public EnqueueExtensions,
                            public PreFilterExtensions,
                            public VictimShield,
                            public Preemptor,
                            public ExplainPlugin,
                            public StatusPlugin {
 public:
  DynamicWeight(const api::Field& args, ClusterState& cluster)
      : Preemptor({}), cluster_(cluster), tenants_(cluster.extend<Tenants>()), weights_(args) {
    if (!tenants_.weight_of) {
      tenants_.weight_of = [&cluster, weights = weights_](const Tenant& tenant) { return weights.of(cluster, tenant); };
    }
  }

  void write_statuses(BindingHandle& handle) override { tenants_.write_statuses(handle); }

  [[nodiscard]] Flow flow(PodId pod) const override {
    const Tenant& tenant = tenants_.of(pod);
    return static_cast<Flow>(tenant.has_quota() ? tenant.serial : 0);
  }
  [[nodiscard]] std::uint64_t flow_version() const override { return tenants_.version(); }
  [[nodiscard]] double weight(PodId pod) const override { return weights_.of(cluster_, tenants_.of(pod)); }

  // A round has as many turns as there are tenants that ask, so judging it costs the same for each turn.
  void note_turn() override {
    Contention contention = tenants_.contention();
    const std::size_t asking = tenants_.asking().size();
    if (contention.turns_left > 1 && asking > 0) {
      contention.turns_left = std::min(contention.turns_left - 1, asking);
    } else {
      contention.turns_left = asking;
      contention.rounds = find_shortage(cluster_) ? contention.rounds + 1 : 0;
      contention.conflicts += contention.rounds == 1 ? 1U : 0U;
    }
    tenants_.set_contention(contention);
  }

  void filter(const CycleState& cycle, FilterResults& results) override {
    const Tenant& tenant = *tenant_of(cycle.cluster, cycle.pod);
    caps_.clear();
    reclaimed_pods_.reset();
    if (!tenants_of(cycle.cluster).has_quotas()) {
      return;
    }
    if (cycle.shape.priority <= highest_user_priority || tenant.has_quota()) {
      results.add_shield();
      keep_reclaimed_room(cycle, results);
    }
    for (const Tenant::Limit& limit : tenant.limits) {
      const std::int64_t asked = demand_for(cycle.shape.demands, limit.resource).asked;
      const Account account = tenant.account(limit.resource);
      const Wide taken = std::max(account.held, account.settled() - (cycle.pod.nominated ? asked : 0));
      if (limit.max && asked > 0 && taken + asked > *limit.max) {
        NodeSet& passing = results.add({.tag = caps_.size(), .reads_pods = true, .resolvable = true});
        passing.reset(passing.capacity());
        caps_.push_back({.resource = limit.resource, .max = *limit.max, .taken = taken, .asked = asked});
      }
    }
  }

  [[nodiscard]] std::string reason(const CycleState& cycle, std::size_t tag) const override {
    if (tag == reclaimed) {
      return "node(s) were being cleared for a tenant within its min";
    }
    return fmt::format("node(s) would put the tenant past its ElasticQuota's max for {}",
                       cycle.cluster.resources().name(caps_[tag].resource));
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId /*node*/) const override {
    if (tag == reclaimed) {
      return "held for a pod that is nominated to this node";
    }
    const Cap& cap = caps_[tag];
    const std::string& name = cycle.cluster.resources().name(cap.resource);
    return fmt::format("needs {}, and {} has {} of at most {}", api::format_amount(name, cap.asked),
                       tenant_of(cycle.cluster, cycle.pod)->name, api::format_amount(name, cap.taken),
                       api::format_amount(name, cap.max));
  }

  [[nodiscard]] EventSet events_to_register() const override {
    return {cluster_event::pod_left, cluster_event::pod_placed, {.kind = api::ElasticQuota::kind}};
  }
  // With a new quota, room may be taken back.
  [[nodiscard]] EventSet events_after_failure() const override { return EventSet(api::quota_kinds()); }
  [[nodiscard]] bool may_find_victims(const ClusterState& /*cluster*/, const PodRecord& pod,
                                      NodeId /*node*/) const override {
    return tenants_.of(pod.id).has_quota();
  }

  // A tenant at its max can still put a more important pod in the place of its own lesser ones.
  void focus(const CycleState& /*cycle*/, NodeId /*node*/) override {
    for (Cap& cap : caps_) {
      cap.freed = 0;
    }
  }

  void adjust(const CycleState& cycle, const PodAdjustment& change) override {
    if (change.is_nominated_pod || change.pod.namespace_name != cycle.shape.namespace_name) {
      return;  // The tenant's nominated pods are in its accounts already.
    }
    for (Cap& cap : caps_) {
      cap.freed -= Wide{change.sign} * demand_for(change.pod.demands, cap.resource).held;
    }
  }

  [[nodiscard]] bool passes(std::size_t tag) const override {
    return caps_[tag].taken - caps_[tag].freed + caps_[tag].asked <= caps_[tag].max;
  }

  void shield(const CycleState& cycle, PodInfos& candidates) override {
    keep_borrowed(cycle, taking_, reclaimed_pods_, candidates);
  }

  PostFilterResult post_filter(const CycleState& cycle, FilterResults& results) override {
    if (!is_entitled(cycle, cycle.pod)) {
      return {.drop_nomination = true};
    }
    PostFilterResult found;
    for (const Taking taking : {Taking::whole, Taking::rounded_up, Taking::largest}) {
      taking_ = taking;
      found = Preemptor::post_filter(cycle, results);
      if (found.is_final()) {
        break;
      }
    }
    taking_ = Taking::whole;
    return found;
  }

  void comment(const CycleState& cycle, std::vector<std::string>& notes) override {
    const ClusterState& cluster = cycle.cluster;
    const Tenant& tenant = *tenant_of(cycle.cluster, cycle.pod);
    if (!tenant.has_quota()) {
      return;
    }
    const std::string_view otherwise = caps_.empty() ? "would borrow" : "would take it past its max";
    notes.push_back(fmt::format("Tenant {} has {}; this pod {}.", tenant.name,
                                describe_holdings(cluster.resources(), tenant),
                                is_entitled(cycle, cycle.pod) ? "is within its min" : otherwise));
    notes.push_back(weights_.describe(cluster, tenant));
    if (const std::optional<Shortage> shortage = find_shortage(cluster)) {
      const std::string& name = cluster.resources().name(shortage->resource);
      const std::uint64_t rounds = tenants_of(cluster).contention().rounds;
      notes.push_back(
          fmt::format("Tenants are in conflict{}: they ask for {} {}, and {} is free. Each round halves the weights of "
                      "those above their min.",
                      rounds > 0 ? fmt::format(", in round {}", rounds) : "", api::format_amount(name, shortage->asked),
                      name, api::format_at_most(name, shortage->free)));
    }
  }

 protected:
  // Whatever their priority, short of the system's own. shield() then spares those that are not borrowed.
  void add_candidates(const CycleState& cycle, NodeId node, PodInfos& candidates) const override {
    for (const PodInfo& pod_info : cycle.cluster.pod_infos(node)) {
      const Tenant* tenant = tenant_of(cycle.cluster, cycle.cluster.pod(pod_info.pod));
      if (tenant != tenant_of(cycle.cluster, cycle.pod) && tenant->has_quota() &&
          pod_info.priority <= highest_user_priority && !pod_info.shape->owner->ties_to_node()) {
        candidates.push_back(&pod_info);
      }
    }
  }

  [[nodiscard]] NodeSet without_candidates(const CycleState& cycle) const override {
    const NodeSet& all = cycle.cluster.nodes().present();
    return has_lent(cycle.cluster, *tenant_of(cycle.cluster, cycle.pod)) ? NodeSet(all.capacity()) : all;
  }

 private:
  static constexpr std::int32_t highest_user_priority = 1'000'000'000;
  static constexpr std::size_t reclaimed = SIZE_MAX;

  /// A max that the pod would pass.
  struct Cap {
    ResourceId resource{};
    std::int64_t max = 0;
    Wide taken = 0;
    std::int64_t asked = 0;
    Wide freed = 0;  ///< On the node in focus.
  };

  /// A nomination holds only against pods that are no more important, so a borrower could take its room straight back.
  static void keep_reclaimed_room(const CycleState& cycle, FilterResults& results) {
    const auto is_reclaiming = [&](PodId id) {
      const PodRecord& nominated_pod = cycle.cluster.pod(id);
      return tenant_of(cycle.cluster, nominated_pod) != tenant_of(cycle.cluster, cycle.pod) &&
             nominated_pod.shape->priority < cycle.shape.priority && is_entitled(cycle, nominated_pod);
    };
    NodeSet* passing = nullptr;
    for (const auto& [node, nominated_pod, shape] : cycle.cluster.nominated_pods().all()) {
      if (node != cycle.pod.nominated && is_reclaiming(nominated_pod)) {
        passing = passing != nullptr ? passing : &results.add({.tag = reclaimed});
        passing->erase(node);
      }
    }
  }

  const ClusterState& cluster_;
  Tenants& tenants_;
  Weights weights_;
  std::vector<Cap> caps_;
  Reclaimed reclaimed_pods_;
  Taking taking_ = Taking::whole;  ///< As it is while other post-filters preempt by priority.
};

std::unique_ptr<Plugin> make_dynamic_weight(const api::Field& args, const Handle& handle) {
  args.allow({"apiVersion", "kind", "alpha", "beta", "gamma", "tiers", "tierLabel", "defaultTier", "weightFloor"});
  return std::make_unique<DynamicWeight>(args, handle.cluster);
}

}  // namespace

/// Shares the cluster among the namespaces that have an ElasticQuota: their turns in the queue, a cap at max, and
/// preemption to take back what others have borrowed of their min.
Registration dynamic_weight_plugin() {
  using enum Point;
  return {.name = "DynamicWeight",
          .points = {queue_sort, pre_filter, filter, post_filter, reserve},
          .make = make_dynamic_weight,
          .origin = Origin::opt_in,
          .kinds = api::quota_kinds(),
          .metrics = tenant_metrics,
          .replaces = "CapacityScheduling"};
}

}  // namespace berth::plugins
