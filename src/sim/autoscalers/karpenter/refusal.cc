#include "sim/autoscalers/karpenter/refusal.h"

#include <fmt/ranges.h>

#include <ranges>

#include "api/resources.h"
#include "base/text.h"
#include "sim/autoscalers/node_autoscaling.h"

namespace berth::karpenter {
namespace {

using Verdict = std::optional<scaling::NoScaleUp>;

/// Narrows a pool's offers by each of the pod's needs in turn, and says which leaves none.
class Funnel {
 public:
  Funnel(SimulatedCluster& cluster, const ManagedPool& pool, PodId pod)
      : cluster_(cluster),
        fleet_(cluster.autoscaling().fleet()),
        offers_(fleet_.offers()),
        pool_(pool),
        pod_(pod),
        batch_(scaling::batches_of(cluster.state(), std::array{pod}).front()),
        spec_(*batch_.shape->spec),
        left_(offers_.of_pool(pool.position)) {}

  Verdict run() {
    for (const auto stage : {&Funnel::by_pool, &Funnel::by_labels, &Funnel::by_volumes, &Funnel::by_resources,
                             &Funnel::by_supply, &Funnel::by_other_pods}) {
      if (Verdict verdict = (this->*stage)()) {
        return verdict;
      }
    }
    return std::nullopt;
  }

 private:
  static Verdict lasting(std::string reason) { return {{.reason = std::move(reason)}}; }
  static Verdict for_now(std::string reason) { return {{.reason = std::move(reason), .is_lasting = false}}; }

  /// For a reason that holds only of the types that berth knows.
  [[nodiscard]] Verdict among_types(std::string reason) const {
    return fleet_.catalog().is_listed()
               ? lasting(std::move(reason))
               : for_now(reason +
                         ". berth knows only the types that the cluster runs; give the others with --instance-types");
  }

  Verdict by_pool() {
    if (const std::string_view reason = why_passed_over(spec_); !reason.empty()) {
      return lasting(std::string(reason));
    }
    for (const api::Taint& taint : pool_.spec.taints) {
      if (taint.forbids_scheduling() && !api::tolerates(*spec_.tolerations, taint)) {
        return lasting(fmt::format("the pod does not tolerate its taint {}", taint.to_string()));
      }
    }
    if (const std::string& stopped = fleet_.pools()[pool_.position].stopped; !stopped.empty()) {
      return pool_.spec.replicas ? lasting(stopped) : for_now(stopped);
    }
    if (scaling::any_collide(batch_.shape->host_ports, offers_.ports_of(pool_.position))) {
      return lasting("a DaemonSet takes the pod's host port on each of its nodes");
    }
    return left_.empty() ? among_types("no instance type meets its requirements") : std::nullopt;
  }

  // Karpenter ends on the last term.
  Verdict by_labels() {
    const api::NodeRules& rules = *spec_.node_rules;
    api::Selector wanted(rules.selector);
    if (const scaling::OfferSet selected = left_ & offers_.select(rules); !selected.empty()) {
      left_ = selected;
      return std::nullopt;
    }
    if (!rules.required.empty()) {
      wanted.add(rules.required.back().labels);
    }
    for (const api::Requirement& rule : wanted.requirements()) {
      if (!left_.intersects(offers_.select(rule))) {
        return lacks(rule);
      }
      left_ &= offers_.select(rule);
    }
    return lasting("the pod's node affinity matches no node");
  }

  [[nodiscard]] Verdict lacks(const api::Requirement& rule) const {
    const std::string need = fmt::format("the pod needs {}", rule.to_string());
    std::vector<std::string> own;
    for (const Requirement& one : pool_.spec.requirements) {
      if (one.rule.key == rule.key) {
        own.push_back(one.rule.to_string());
      }
    }
    const auto is_allowed = [&](const std::string& value) {
      return std::ranges::all_of(pool_.spec.requirements, [&](const Requirement& one) {
        return one.rule.key != rule.key || one.rule.accepts(&value);
      });
    };
    if (const std::string* fixed = pool_.spec.labels.find(rule.key)) {
      return lasting(fmt::format("{}, and its nodes have {}={}", need, rule.key, *fixed));
    }
    if (!own.empty() && (rule.op != api::Operator::in || std::ranges::none_of(rule.values, is_allowed))) {
      return lasting(fmt::format("{}, and the pool requires {}", need, fmt::join(own, ",")));
    }
    if (api::is_type_label(rule.key) || rule.key == api::instance_type_label || rule.key == api::capacity_type_label) {
      return fleet_.catalog().knows_label(rule.key) || !api::is_type_label(rule.key) || rule.key == api::arch_label
                 ? among_types(need + ", which none of its instance types has")
                 : for_now(need + ", and no list of instance types that berth was given has that label");
    }
    if (rule.key == api::zone_label) {
      return for_now(need + ", and berth knows of no such zone; name the pool's zones in its requirements");
    }
    return lasting(need + ", which its nodes do not have");
  }

  Verdict by_volumes() {
    for (const std::vector<api::NodeTerm>& terms :
         scaling::volume_terms(cluster_.state(), cluster_.state().pod(pod_).object)) {
      left_ &= offers_.select(terms);
      if (left_.empty()) {
        return lasting(fmt::format("a volume of the pod is only on nodes with {}", api::to_string(terms)));
      }
    }
    return std::nullopt;
  }

  Verdict by_resources() {
    const std::vector<std::int64_t>& overhead = offers_.overhead_of(pool_.position);
    std::vector<Demand> demands = batch_.demands;
    std::ranges::stable_partition(demands, [](const Demand& one) { return resource::is_scalar(one.resource); });
    for (const Demand& demand : demands) {
      std::int64_t most = 0;
      for (const scaling::OfferId offer : scaling::members_of(left_)) {
        const std::int64_t room = offers_.allocatable(offer, demand.resource) -
                                  (index(demand.resource) < overhead.size() ? overhead[index(demand.resource)] : 0);
        most = std::max(most, room);
        left_.set(offer, room >= demand.asked);
      }
      if (const std::string& name = cluster_.state().resources().name(demand.resource); left_.empty()) {
        const std::string need = fmt::format("the pod needs {} {}", api::format_amount(name, demand.asked), name);
        if (most == 0 &&
            std::ranges::any_of(std::views::values(fleet_.catalog().types()), &api::InstanceType::is_estimated)) {
          return for_now(need +
                         ", and Karpenter's metrics do not say which types have that; give --instance-types a CSV or "
                         "the output of aws ec2 describe-instance-types");
        }
        return among_types(most == 0
                               ? need + ", which none of its instance types has"
                               : fmt::format("{}, and the largest type that suits it has {} left after DaemonSets",
                                             need, api::format_at_most(name, most)));
      }
    }
    const Requirement* unmet = unmet_min_values(offers_, pool_.spec, scaling::members_of(left_));
    return unmet == nullptr
               ? std::nullopt
               : among_types(fmt::format(
                     "the types that suit the pod have fewer than the {} values of {} that minValues asks for",
                     unmet->min_values, unmet->rule.key));
  }

  Verdict by_supply() {
    left_ &= fleet_.available();
    if (left_.empty()) {
      return for_now("it could launch a node for the pod only where the outage is");
    }
    const scaling::Allowance allowance(cluster_.state(), fleet_, pool_.position);
    if (allowance.nodes() == 0) {
      return for_now(fmt::format("it has its limit of {}", counted(fleet_.members(pool_.position).size(), "node")));
    }
    std::string_view exceeded;
    for (const scaling::OfferId offer : scaling::members_of(left_)) {
      const std::string_view resource = allowance.exceeded_by(offers_[offer].machine->capacity);
      exceeded = exceeded.empty() ? resource : exceeded;
      left_.set(offer, resource.empty());
    }
    if (left_.empty() || unmet_min_values(offers_, pool_.spec, scaling::members_of(left_)) != nullptr) {
      return for_now(fmt::format("one more node would pass its limit of {} {}",
                                 api::format_quantity(exceeded, pool_.spec.limits.value_or(exceeded, {})), exceeded));
    }
    return std::nullopt;
  }

  Verdict by_other_pods() {
    const std::string refusal = scaling::refusal_on(cluster_, pod_, offers_[*left_.begin()]);
    if (!refusal.empty() || (spec_.spread->empty() && spec_.pod_terms->empty())) {
      return refusal.empty() ? std::nullopt : for_now("a new node would refuse the pod too: " + refusal);
    }
    return for_now("it cannot launch a node in a zone that the pod's spread or affinity allows");
  }

  SimulatedCluster& cluster_;
  const scaling::Fleet& fleet_;
  const scaling::Offers& offers_;
  const ManagedPool& pool_;
  PodId pod_;
  scaling::Batch batch_;
  const api::PodSpec& spec_;
  scaling::OfferSet left_;
};

}  // namespace

std::optional<scaling::NoScaleUp> why_not(SimulatedCluster& cluster, const ManagedPool& pool, PodId pod) {
  return Funnel(cluster, pool, pod).run();
}

}  // namespace berth::karpenter
