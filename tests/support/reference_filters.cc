#include "support/reference_filters.h"

#include <algorithm>

#include "api/resources.h"

namespace berth::test::reference {
namespace {

const std::vector<api::Port>& ports_of(const api::Pod& pod) { return pod.spec->containers->list.front().ports; }

bool clash(const api::Port& a, const api::Port& b) {
  return a.host_port == b.host_port && (a.host_ip == b.host_ip || a.host_ip.empty() || b.host_ip.empty());
}

}  // namespace

Filters::Filters(const Model& model, const api::Pod& pod)
    : model_(model),
      pod_(pod),
      snapshot_(snapshot_of(model)),
      volumes_(model, snapshot_, pod),
      refusing_pre_filter_(volumes_.pre_filter()),
      requests_(api::total_requests(*pod.spec->containers, {})),
      attracting_terms_(*pod.spec->pod_terms) {
  for (const api::SpreadConstraint& constraint : *pod.spec->spread) {
    if (constraint.hard) {
      spread_.push_back(count_spread(constraint));
    }
  }
  std::erase_if(attracting_terms_, [](const api::PodTerm& term) { return term.repels || !term.required(); });
  for (const auto& [name, info] : snapshot_) {
    for (const api::Pod* other : info.pods) {
      count_affinity(*other, *info.node, 1, affinity_);
    }
  }
}

Filters::SpreadCounts Filters::count_spread(const api::SpreadConstraint& constraint) const {
  SpreadCounts counts{.constraint = &constraint};
  for (const auto& [name, info] : snapshot_) {
    if (has_keys(*pod_.spec->spread, true, *info.node) && counts_for(constraint, pod_, *info.node)) {
      counts.by_domain[*info.node->meta.labels->find(constraint.topology_key)] += spread_count(constraint, pod_, info);
    }
  }
  for (const auto& [domain, count] : counts.by_domain) {
    counts.ascending.emplace(count, domain);
  }
  return counts;
}

bool Filters::attracts(const api::Pod& other) const {
  return std::ranges::all_of(attracting_terms_,
                             [&](const api::PodTerm& term) { return points_at(model_, term, pod_, other, true); });
}

void Filters::count_affinity(const api::Pod& other, const api::Node& node, std::int64_t sign,
                             AffinityCounts& counts) const {
  if (attracts(other)) {
    for (const api::PodTerm& term : attracting_terms_) {
      counts.attracting.add(term.topology_key, node, sign);
    }
  }
  const auto count_repelling = [&](const api::Pod& holder, const api::Pod& target, bool holder_is_incoming) {
    for (const api::PodTerm& term : *holder.spec->pod_terms) {
      if (term.repels && term.required() && points_at(model_, term, holder, target, holder_is_incoming)) {
        counts.repelling.add(term.topology_key, node, sign);
      }
    }
  };
  count_repelling(pod_, other, true);
  count_repelling(other, pod_, false);
}

// kube-scheduler keeps a node's ports as a set, so a removed pod frees its port even if a pod that stays has it too.
bool Filters::ports_are_free(const NodeTrial& trial) const {
  for (const api::Pod* other : trial.pods()) {
    const bool never_moved = other->priority() >= pod_.priority() && std::ranges::count(trial.added, other) == 0;
    for (const api::Port& theirs : ports_of(*other)) {
      const auto frees = [&](const api::Pod* removed) { return std::ranges::count(ports_of(*removed), theirs) > 0; };
      if (std::ranges::any_of(ports_of(pod_), [&](const api::Port& ours) { return clash(ours, theirs); }) &&
          !(never_moved && std::ranges::any_of(trial.removed, frees))) {
        return false;
      }
    }
  }
  return true;
}

Filters::Code Filters::resources(const NodeTrial& trial) const {
  const api::ResourceList& allocatable = trial.info.node->allocatable;
  std::vector<api::ResourceList> taken;
  for (const api::Pod* other : trial.pods()) {
    taken.push_back(api::total_requests(*other->spec->containers, {}));
  }
  bool fits = std::ssize(taken) < amount_of(allocatable, "pods");
  for (const auto& [resource, quantity] : requests_) {
    const std::int64_t wanted = amount_of(requests_, resource);
    Wide room = amount_of(allocatable, resource);
    if (wanted > room) {
      return Code::unresolvable;
    }
    for (const api::ResourceList& theirs : taken) {
      room -= amount_of(theirs, resource);
    }
    fits = fits && (wanted == 0 || wanted <= room);
  }
  return fits ? Code::success : Code::unschedulable;
}

Filters::Code Filters::spread(const NodeTrial& trial) const {
  const api::Node& node = *trial.info.node;
  for (const SpreadCounts& counts : spread_) {
    const api::SpreadConstraint& constraint = *counts.constraint;
    const std::string* domain = node.meta.labels->find(constraint.topology_key);
    if (domain == nullptr) {
      return Code::unresolvable;
    }
    const auto selected = [&](const api::Pod& other) { return selects(constraint, pod_, other) ? 1 : 0; };
    std::int64_t here = counts.by_domain.contains(*domain) ? counts.by_domain.at(*domain) : 0;
    if (has_keys(*pod_.spec->spread, true, node) && counts_for(constraint, pod_, node)) {
      here += trial.change_in(selected);  // kube-scheduler takes off a terminating pod too, which it never counted.
    }
    const auto elsewhere =
        std::ranges::find_if(counts.ascending, [&](const auto& entry) { return entry.second != *domain; });
    std::int64_t lowest = elsewhere == counts.ascending.end() ? here : std::min(here, elsewhere->first);
    lowest = std::ssize(counts.by_domain) < constraint.min_domains ? 0 : lowest;
    if (here + selected(pod_) - lowest > constraint.max_skew) {
      return Code::unschedulable;
    }
  }
  return Code::success;
}

Filters::Code Filters::affinity(const NodeTrial& trial) const {
  if (std::ranges::none_of(*pod_.spec->pod_terms, &api::PodTerm::required) && affinity_.repelling.total() == 0) {
    return Code::success;  // kube-scheduler then skips the filter, and so overlooks the terms of nominated pods.
  }
  const api::Node& node = *trial.info.node;
  AffinityCounts change;
  for (const api::Pod* other : trial.added) {
    count_affinity(*other, node, 1, change);
  }
  for (const api::Pod* other : trial.removed) {
    count_affinity(*other, node, -1, change);
  }
  const bool is_first = affinity_.attracting.total() + change.attracting.total() == 0 && attracts(pod_);
  for (const api::PodTerm& term : attracting_terms_) {
    const std::string& key = term.topology_key;
    const bool has_company = affinity_.attracting.at(key, node) + change.attracting.at(key, node) > 0;
    if (!node.meta.labels->contains(key) || !(is_first || has_company)) {
      return Code::unresolvable;
    }
  }
  return affinity_.repelling.around(node) + change.repelling.around(node) > 0 ? Code::unschedulable : Code::success;
}

FilterStatus Filters::run_once(const NodeTrial& trial) const {
  const api::Node& node = *trial.info.node;
  FilterStatus status;
  const auto note = [&](const char* plugin, Code code) {
    if (code != Code::success) {
      status.is_unresolvable = status.passes() ? code == Code::unresolvable : status.is_unresolvable;
      status.plugins.emplace_back(plugin);
    }
  };
  const auto of_node = [](bool passes) { return passes ? Code::success : Code::unresolvable; };
  const auto of_pods = [](bool passes) { return passes ? Code::success : Code::unschedulable; };
  note("NodeUnschedulable",
       of_node(!node.unschedulable ||
               api::tolerates(*pod_.spec->tolerations, {.key = std::string(api::unschedulable_taint)})));
  note("TaintToleration", of_node(tolerates_hard_taints(pod_, node)));
  note("NodeAffinity", of_node(allows(*pod_.spec->node_rules, node)));
  note("NodePorts", of_pods(ports_are_free(trial)));
  note("NodeResourcesFit", resources(trial));
  note("VolumeRestrictions", of_pods(volumes_.has_claims_to_itself(trial)));
  note("NodeVolumeLimits", of_pods(volumes_.keeps_attach_limits(trial)));
  note("VolumeBinding", of_node(volumes_.plan_on(node).has_value()));
  note("VolumeZone", of_node(volumes_.is_in_zones(node)));
  note("PodTopologySpread", spread(trial));
  note("InterPodAffinity", affinity(trial));
  return status;
}

FilterStatus Filters::run(const NodeInfo& info, const Pods& removed) const {
  if (!refusing_pre_filter_.empty()) {
    return {.plugins = {refusing_pre_filter_}, .is_unresolvable = true};
  }
  Pods rivals = info.nominated;
  std::erase_if(rivals, [&](const api::Pod* other) {
    return other->priority() < pod_.priority() || other->meta.key() == pod_.meta.key();
  });
  if (!rivals.empty()) {
    if (FilterStatus status = run_once({.info = info, .removed = removed, .added = rivals}); !status.passes()) {
      status.with_nominated = true;
      return status;
    }
  }
  return run_once({.info = info, .removed = removed});
}

}  // namespace berth::test::reference

namespace berth::test {

std::set<std::string> refusals_on(const Model& model, const api::Pod& pod, const api::Node& node) {
  const reference::Filters filters(model, pod);
  const reference::FilterStatus status = filters.run(filters.nodes().at(node.meta.name));
  return {status.plugins.begin(), status.plugins.end()};
}

}  // namespace berth::test
