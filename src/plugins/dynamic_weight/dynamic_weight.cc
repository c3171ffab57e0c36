#include "plugins/dynamic_weight/dynamic_weight.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/resources.h"
#include "engine/sieve.h"
#include "plugins/default_preemption/preemptor.h"
#include "plugins/dynamic_weight/quota_rules.h"
#include "plugins/dynamic_weight/weights.h"
#include "plugins/priority_sort/priority_sort.h"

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

class DynamicWeight final : public QueueSort, public Arbiter, public Filter, public Preemptor, public Commentator {
 public:
  explicit DynamicWeight(const api::Field& args) : Preemptor({}), weights_(args) {}

  [[nodiscard]] Rank rank(const PodRecord& pod) const override { return rank_by_priority(pod); }

  [[nodiscard]] Lane lane(const PodRecord& pod) const override {
    return static_cast<Lane>(pod.tenant->has_quota() ? pod.tenant->serial : 0);
  }

  [[nodiscard]] double weight(const ClusterState& cluster, const Tenant& tenant) const override {
    return weights_.of(cluster, tenant);
  }

  // A round has as many turns as there are tenants that ask, so judging it costs the same for each turn.
  void note_turn(ClusterState& cluster) override {
    Contest& contest = cluster.contest();
    const std::size_t asking = cluster.tenants().asking().size();
    if (contest.turns_left > 1 && asking > 0) {
      contest.turns_left = std::min(contest.turns_left - 1, asking);
      return;
    }
    contest.turns_left = asking;
    contest.rounds = find_shortage(cluster) ? contest.rounds + 1 : 0;
    contest.conflicts += contest.rounds == 1 ? 1U : 0U;
  }

  void filter(const Cycle& cycle, Sieve& sieve) override {
    const Tenant& tenant = *cycle.pod.tenant;
    caps_.clear();
    reclaimed_pods_.reset();
    if (!cycle.cluster.tenants().has_quotas()) {
      return;
    }
    if (cycle.shape.priority <= highest_user_priority || tenant.has_quota()) {
      sieve.add_shield();
      keep_reclaimed_room(cycle, sieve);
    }
    for (const Tenant::Limit& limit : tenant.limits) {
      const std::int64_t asked = demand_for(cycle.shape.demands, limit.resource).asked;
      const Account account = tenant.account(limit.resource);
      const Wide taken = std::max(account.held, account.settled() - (cycle.pod.nominated ? asked : 0));
      if (limit.max && asked > 0 && taken + asked > *limit.max) {
        NodeSet& passing = sieve.add({.tag = caps_.size(), .reads_pods = true, .curable = true});
        passing.reset(passing.capacity());
        caps_.push_back({.resource = limit.resource, .max = *limit.max, .taken = taken, .asked = asked});
      }
    }
  }

  [[nodiscard]] std::string reason(const Cycle& cycle, std::size_t tag) const override {
    if (tag == reclaimed) {
      return "node(s) were being cleared for a tenant within its min";
    }
    return fmt::format("node(s) would put the tenant past its ElasticQuota's max for {}",
                       cycle.cluster.resources().name(caps_[tag].resource));
  }

  [[nodiscard]] std::string detail(const Cycle& cycle, std::size_t tag, NodeId /*node*/) const override {
    if (tag == reclaimed) {
      return "held for a pod that is nominated to this node";
    }
    const Cap& cap = caps_[tag];
    const std::string& name = cycle.cluster.resources().name(cap.resource);
    return fmt::format("needs {}, and {} has {} of at most {}", api::format_amount(name, cap.asked),
                       cycle.pod.tenant->name, api::format_amount(name, cap.taken), api::format_amount(name, cap.max));
  }

  [[nodiscard]] Changes helped_by() const override {
    return Changes::pod_left | Changes::pod_placed | Changes::catalog;
  }

  // A tenant at its max can still put a more important pod in the place of its own lesser ones.
  void focus(const Cycle& /*cycle*/, NodeId /*node*/) override {
    for (Cap& cap : caps_) {
      cap.freed = 0;
    }
  }

  void adjust(const Cycle& cycle, const Adjustment& change) override {
    if (change.is_nominee || change.pod.namespace_name != cycle.shape.namespace_name) {
      return;  // The tenant's nominees are in its accounts already.
    }
    for (Cap& cap : caps_) {
      cap.freed -= Wide{change.sign} * demand_for(change.pod.demands, cap.resource).held;
    }
  }

  [[nodiscard]] bool passes(std::size_t tag) const override {
    return caps_[tag].taken - caps_[tag].freed + caps_[tag].asked <= caps_[tag].max;
  }

  void shield(const Cycle& cycle, Residents& candidates) override {
    keep_borrowed(cycle, taking_, reclaimed_pods_, candidates);
  }

  Remedy remedy(const Cycle& cycle, Sieve& sieve) override {
    if (!is_entitled(cycle, cycle.pod)) {
      return {.drop_nomination = true};
    }
    Remedy found;
    for (const Taking taking : {Taking::whole, Taking::rounded_up, Taking::largest}) {
      taking_ = taking;
      found = Preemptor::remedy(cycle, sieve);
      if (found.is_final()) {
        break;
      }
    }
    taking_ = Taking::whole;
    return found;
  }

  void comment(const Cycle& cycle, std::vector<std::string>& notes) override {
    const ClusterState& cluster = cycle.cluster;
    const Tenant& tenant = *cycle.pod.tenant;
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
      const std::uint64_t rounds = cluster.contest().rounds;
      notes.push_back(
          fmt::format("Tenants are in conflict{}: they ask for {} {}, and {} is free. Each round halves the weights of "
                      "those above their min.",
                      rounds > 0 ? fmt::format(", in round {}", rounds) : "", api::format_amount(name, shortage->asked),
                      name, api::format_at_most(name, shortage->free)));
    }
  }

 protected:
  // Whatever their priority, short of the system's own. shield() then spares those that are not borrowed.
  void add_candidates(const Cycle& cycle, NodeId node, Residents& candidates) const override {
    for (const Resident& resident : cycle.cluster.residents(node)) {
      const Tenant* tenant = cycle.cluster.pod(resident.pod).tenant;
      if (tenant != cycle.pod.tenant && tenant->has_quota() && resident.priority <= highest_user_priority &&
          !resident.shape->owner->ties_to_node()) {
        candidates.push_back(&resident);
      }
    }
  }

  [[nodiscard]] NodeSet without_candidates(const Cycle& cycle) const override {
    const NodeSet& all = cycle.cluster.nodes().present();
    return has_lent(cycle.cluster, *cycle.pod.tenant) ? NodeSet(all.capacity()) : all;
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
  static void keep_reclaimed_room(const Cycle& cycle, Sieve& sieve) {
    const auto is_reclaiming = [&](PodId id) {
      const PodRecord& nominee = cycle.cluster.pod(id);
      return nominee.tenant != cycle.pod.tenant && nominee.shape->priority < cycle.shape.priority &&
             is_entitled(cycle, nominee);
    };
    NodeSet* passing = nullptr;
    for (const auto& [node, nominee, shape] : cycle.cluster.nominees().all()) {
      if (node != cycle.pod.nominated && is_reclaiming(nominee)) {
        passing = passing != nullptr ? passing : &sieve.add({.tag = reclaimed});
        passing->erase(node);
      }
    }
  }

  Weights weights_;
  std::vector<Cap> caps_;
  Reclaimed reclaimed_pods_;
  Taking taking_ = Taking::whole;  ///< As it is while other post-filters preempt by priority.
};

}  // namespace

std::unique_ptr<Plugin> make_dynamic_weight(const api::Field& args) {
  args.allow({"apiVersion", "kind", "alpha", "beta", "gamma", "tiers", "tierLabel", "defaultTier", "weightFloor"});
  return std::make_unique<DynamicWeight>(args);
}

}  // namespace berth::plugins
