#include "sim/autoscalers/karpenter/provisioner.h"

#include <algorithm>

#include "scheduler/explainer.h"
#include "sim/autoscalers/node_autoscaling.h"

namespace berth::karpenter {
namespace {

using scaling::Batch;
using scaling::Constraint;
using scaling::Domains;
using scaling::OfferId;
using scaling::OfferSet;
using RuleKind = scaling::TopologyRule::Kind;

OfferSet offers_of(const scaling::Fleet& fleet, std::span<const ManagedPool> pools) {
  OfferSet all = fleet.offers().none();
  for (const ManagedPool& pool : pools) {
    if (fleet.pools()[pool.position].stopped.empty()) {
      all |= fleet.offers().of_pool(pool.position);
    }
  }
  return all;
}

std::vector<Batch> largest_first(const ClusterState& cluster, std::span<const PodId> pods) {
  std::vector<Batch> batches = scaling::batches_of(cluster, pods);
  std::ranges::stable_sort(batches, std::greater{}, [](const Batch& batch) {
    return std::pair(batch.asked(resource::cpu), batch.asked(resource::memory));
  });
  return batches;
}

std::vector<std::int32_t> domains_among(const Domains& domains, std::span<const OfferId> options) {
  std::vector<std::int32_t> found;
  for (const OfferId option : options) {
    if (const std::int32_t domain = domains.of_offer(option); std::ranges::count(found, domain) == 0) {
      found.push_back(domain);
    }
  }
  return found;
}

}  // namespace

const Requirement* unmet_min_values(const scaling::Offers& offers, const NodePool& pool,
                                    std::span<const OfferId> options) {
  const auto found = std::ranges::find_if(pool.requirements, [&](const Requirement& one) {
    // Karpenter counts all the zones and capacity types that a type is sold in, wherever the pods have to go.
    if (one.min_values == 0 || one.rule.key == api::zone_label || one.rule.key == api::capacity_type_label) {
      return false;
    }
    const Topology& values = offers.topology(one.rule.key);
    absl::flat_hash_set<Domain> seen;
    for (auto option = options.begin(); option != options.end() && seen.size() < one.min_values; ++option) {
      if (const std::optional<Domain> value = values.domain_of(*option)) {
        seen.insert(*value);
      }
    }
    return seen.size() < one.min_values;
  });
  return found != pool.requirements.end() ? &*found : nullptr;
}

// A zone that is down still counts for spread, since its pools still name it.
Provisioner::Provisioner(SimulatedCluster& cluster, std::span<const ManagedPool> pools, std::span<const PodId> pods,
                         NodeSet nodes)
    : cluster_(cluster),
      fleet_(cluster.autoscaling().fleet()),
      offers_(fleet_.offers()),
      pools_(pools),
      nodes_(std::move(nodes)),
      launchable_(offers_of(fleet_, pools)),
      batches_(largest_first(cluster.state(), pods)),
      rules_(cluster.state(), offers_, batches_, nodes_, launchable_),
      spare_(cluster.state()) {
  launchable_ &= cluster.autoscaling().adds_nodes() ? fleet_.available() : offers_.none();
  for (std::size_t batch = 0; batch < batches_.size(); ++batch) {
    steps_.push_back(steps_of(batch));
  }
  for (const ManagedPool& pool : pools) {
    allowances_.emplace_back(cluster.state(), fleet_, pool.position);
  }
}

std::vector<Provisioner::Step> Provisioner::steps_of(std::size_t batch) const {
  const ClusterState& state = cluster_.state();
  const PodId sample = batches_[batch].pods.front();
  const api::PodSpec& spec = *batches_[batch].shape->spec;
  const std::optional<NodeSet> suitable = Explainer(cluster_.scheduler()).suitable(sample);
  std::vector<Step> steps;
  if (!suitable) {
    return steps;
  }
  OfferSet allowed = launchable_ & offers_.tolerated_by(spec.tolerations);
  for (const std::vector<api::NodeTerm>& terms : scaling::volume_terms(state, state.pod(sample).object)) {
    allowed &= offers_.select(terms);
  }
  OfferSet discouraged = offers_.none();
  for (const ManagedPool& pool : pools_) {
    if (scaling::any_collide(batches_[batch].shape->host_ports, offers_.ports_of(pool.position))) {
      allowed -= offers_.of_pool(pool.position);
    }
    if (!std::ranges::all_of(pool.spec.taints,
                             [&](const api::Taint& taint) { return api::tolerates(*spec.tolerations, taint); })) {
      discouraged |= offers_.of_pool(pool.position);
    }
  }
  const std::vector<NodeSet> tainted = state.matcher().match(spec.tolerations).discouraged;
  for (Attempt& attempt : attempts_of(spec, rules_.constraints_of(batch))) {
    OfferSet offers = allowed & offers_.select(attempt.nodes);
    NodeSet nodes = *suitable & nodes_ & state.matcher().select(attempt.nodes);
    if (!attempt.tolerates_soft_taints) {
      offers -= discouraged;
      if (!tainted.empty()) {
        nodes -= tainted.front();
      }
    } else if (!allowed.intersects(discouraged) && tainted.empty()) {
      break;
    }
    steps.push_back({.constraints = std::move(attempt.constraints),
                     .offers = std::move(offers),
                     .nodes = scaling::SpareRoom::list_of(nodes)});
  }
  return steps;
}

// A pod that has been refused is tried again after the others, which may be what it has affinity for.
std::vector<PodId> Provisioner::solve() {
  std::vector<std::size_t> placed(batches_.size());
  for (bool has_progressed = true; std::exchange(has_progressed, false);) {
    for (std::size_t batch = 0; batch < batches_.size(); ++batch) {
      const std::vector<PodId>& pods = batches_[batch].pods;
      for (; placed[batch] < pods.size() && place(batch, pods[placed[batch]]); ++placed[batch]) {
        has_progressed = true;
      }
    }
  }
  std::vector<PodId> left;
  for (std::size_t batch = 0; batch < batches_.size(); ++batch) {
    std::ranges::copy(std::span(batches_[batch].pods).subspan(placed[batch]), std::back_inserter(left));
  }
  std::ranges::sort(claims_, {}, &Claim::host);
  return left;
}

bool Provisioner::place(std::size_t batch, PodId pod) {
  return std::ranges::any_of(steps_[batch], [&](Step& step) {
    return spare_.place(batches_[batch], step.constraints, rules_.counting(batch), step.nodes) ||
           join_claim(batch, step, pod) || open_claim(batch, step, pod);
  });
}

bool Provisioner::join_claim(std::size_t batch, Step& step, PodId pod) {
  const auto joined = std::ranges::find_if(claims_, [&](Claim& claim) { return try_claim(claim, batch, step, pod); });
  if (joined == claims_.end()) {
    return false;
  }
  const auto fuller = std::find_if(joined + 1, claims_.end(),
                                   [&](const Claim& other) { return other.pods.size() >= joined->pods.size(); });
  std::rotate(joined, joined + 1, fuller);
  return true;
}

bool Provisioner::open_claim(std::size_t batch, Step& step, PodId pod) {
  for (std::size_t position = 0; position < pools_.size(); ++position) {
    scaling::Allowance& allowance = allowances_[position];
    Claim claim{.pool = &pools_[position], .host = rules_.new_host(claims_.size())};
    const std::vector<std::int64_t>& overhead = offers_.overhead_of(claim.pool->position);
    std::ranges::copy_if(step.offers & offers_.of_pool(claim.pool->position), std::back_inserter(claim.options),
                         [&](OfferId offer) {
                           return allowance.admits(offers_[offer].machine->capacity) &&
                                  offers_.allocatable(offer, resource::cpu) >= overhead[index(resource::cpu)] &&
                                  offers_.allocatable(offer, resource::memory) >= overhead[index(resource::memory)];
                         });
    if (!try_claim(claim, batch, step, pod)) {
      continue;
    }
    // Karpenter does not know yet which it will be, so it reckons with the most of each resource.
    api::ResourceList largest;
    for (const OfferId offer : allowance.has_limits() ? claim.options : std::vector<OfferId>()) {
      for (const auto& [resource, amount] : offers_[offer].machine->capacity) {
        largest[resource] = std::max(largest[resource], amount);
      }
    }
    allowance.take(largest);
    claims_.insert(std::ranges::upper_bound(claims_, 1U, {}, [](const Claim& one) { return one.pods.size(); }),
                   std::move(claim));
    return true;
  }
  return false;
}

bool Provisioner::try_claim(Claim& claim, std::size_t batch, Step& step, PodId pod) {
  const Batch& pods = batches_[batch];
  const auto suits_host = [&](const Constraint& one) {
    return !one.rule->domains->is_hostname() || one.admits(claim.host);
  };
  if (step.full.contains(claim.host) || !claim.load.has_ports_for(pods) ||
      !std::ranges::all_of(step.constraints, suits_host)) {
    return false;
  }
  const std::vector<std::int64_t>& overhead = offers_.overhead_of(claim.pool->position);
  kept_.clear();
  std::ranges::copy_if(claim.options, std::back_inserter(kept_), [&](OfferId offer) {
    return step.offers.contains(offer) && claim.load.has_room_for(pods, [&](ResourceId resource) {
      return index(resource) < overhead.size() ? offers_.allocatable(offer, resource) - overhead[index(resource)] : 0;
    });
  });
  if (kept_.empty() && !claim.pods.empty()) {  // The host of an empty one is tried again with the next pool.
    step.full.insert(claim.host);
  }
  for (const Constraint& constraint : step.constraints) {
    if (!kept_.empty() && !constraint.rule->domains->is_hostname()) {
      keep_admitted(constraint);
    }
  }
  if (kept_.empty() || unmet_min_values(offers_, claim.pool->spec, kept_) != nullptr) {
    return false;
  }
  claim.options.assign(kept_.begin(), kept_.end());
  claim.load.add(pods);
  claim.pods.push_back(pod);
  record(claim, batch);
  return true;
}

// Spread, and the first pod of an affinity to itself, settle on one domain at once. The others keep all that would do.
void Provisioner::keep_admitted(const Constraint& constraint) {
  const scaling::TopologyRule& rule = *constraint.rule;
  std::vector<std::int32_t> admitted = domains_among(*rule.domains, kept_);
  std::erase_if(admitted, [&](std::int32_t domain) { return !constraint.admits(domain); });
  if (!admitted.empty() && (rule.kind == RuleKind::spread || (rule.kind == RuleKind::affinity && rule.total == 0))) {
    admitted = {std::ranges::min(admitted, {}, [&](std::int32_t domain) { return rule.count_in(domain); })};
  }
  std::erase_if(kept_, [&](OfferId offer) { return std::ranges::count(admitted, rule.domains->of_offer(offer)) == 0; });
}

// A pod whose zone is still open repels from every zone that it may get, and counts in none for the other rules.
void Provisioner::record(const Claim& claim, std::size_t batch) const {
  for (scaling::TopologyRule* rule : rules_.counting(batch)) {
    const std::vector<std::int32_t> domains =
        rule->domains->is_hostname() ? std::vector{claim.host} : domains_among(*rule->domains, claim.options);
    if (domains.size() == 1 || rule->kind == RuleKind::anti_affinity) {
      std::ranges::for_each(domains, [&](std::int32_t domain) { rule->add(domain, 1); });
    }
  }
}

std::vector<scaling::Launch> Provisioner::launches() const {
  constexpr std::size_t most_named = 5;
  scaling::ZoneSizes sizes(cluster_.state(), fleet_);
  std::vector<scaling::Launch> all;
  all.reserve(claims_.size());
  for (const Claim& claim : claims_) {
    scaling::Launch& launch = all.emplace_back(scaling::Launch{.offer = sizes.take_cheapest(claim.options)});
    absl::flat_hash_set<const scaling::Machine*> types{launch.offer.machine.get()};
    launch.types = {launch.offer.machine->instance_type};
    for (const OfferId offer : claim.options) {
      if (types.insert(offers_[offer].machine.get()).second && types.size() <= most_named) {
        launch.types.push_back(offers_[offer].machine->instance_type);
      }
    }
    launch.type_count = types.size();
    std::ranges::transform(claim.pods, std::back_inserter(launch.pods),
                           [&](PodId pod) { return cluster_.state().pod(pod).object.meta.key(); });
  }
  return all;
}

}  // namespace berth::karpenter
