// The moves against the other pods: spread, affinity, host ports and shared volumes.

#include <fmt/format.h>

#include <algorithm>

#include "advice/explain/conflict.h"
#include "advice/explain/diagnosis.h"
#include "advice/fixes/move.h"
#include "advice/subject.h"
#include "sim/controllers/displacement.h"

namespace berth {
namespace {

using api::PodSpec;
using Moves = std::vector<Move>;

void add_deletion(const RefusedPod& refused, Moves& moves) {
  if (!refused.refusal.blocker) {
    return;
  }
  // A pod that does not run yet cannot be deleted, and a DaemonSet's would be back at once.
  const api::Pod& other = refused.cluster.pod(*refused.refusal.blocker).object;
  if (!other.node_name.empty() && eviction_outcome_of(other.meta) != EvictionOutcome::tied &&
      workload_of(other.meta) != workload_of(refused.pod.object.meta)) {
    moves.push_back({.kind = "delete",
                     .cost = Move::harmful,
                     .words = "delete pod " + other.meta.key(),
                     .action = action::DeletePod{other.meta.namespace_name, other.meta.name}});
  }
}

void add_spread_moves(const RefusedPod& refused, std::size_t position, Moves& moves) {
  const api::SpreadConstraints& all = *refused.pod.shape->spec->spread;
  const api::SpreadConstraint& constraint = all[position];
  const std::string& key = constraint.topology_key;
  const SpreadCounts counts = count_spread(refused.cluster, *refused.pod.shape, constraint);
  const auto emptiest =
      std::ranges::min_element(counts.by_domain, {}, [](const auto& domain) { return domain.second; });
  const std::string* here = node_of(refused).meta.labels->find(key);
  if (key == api::hostname_label) {
    add_label_move(refused, key, node_of(refused).meta.name, moves);
  } else if (emptiest != counts.by_domain.end() && (here == nullptr || refused.is_node_new)) {
    add_label_move(refused, key, emptiest->first, moves);
  }
  const api::SpreadConstraints& written = *refused.written.spread;  // The template may have changed since.
  if (position >= written.size() || written[position].topology_key != key || !written[position].hard) {
    return;
  }
  const auto add = [&](std::string_view kind, int cost, std::string_view words, const auto& edit) {
    moves.push_back({.kind = kind,
                     .cost = cost,
                     .words = fmt::format("{} on the spread over {}", words, key),
                     .action = editing(&PodSpec::spread,
                                       [position, edit](api::SpreadConstraints& edited) { edit(edited[position]); })});
  };
  add("spread policy", 1, "set nodeTaintsPolicy: Honor",
      [](api::SpreadConstraint& edited) { edited.honor_taints = true; });
  add("spread policy", 1, "set nodeAffinityPolicy: Honor",
      [](api::SpreadConstraint& edited) { edited.honor_node_affinity = true; });
  add("spread policy", 3, "drop minDomains", [](api::SpreadConstraint& edited) { edited.min_domains = 1; });
  // Two constraints cannot have both the key and whenUnsatisfiable in common.
  if (std::ranges::count(all, key, &api::SpreadConstraint::topology_key) == 1) {
    add("spread", 4, "set whenUnsatisfiable: ScheduleAnyway", [](api::SpreadConstraint& edited) {
      edited.hard = false;
      edited.min_domains = 1;
    });
  }
  if (const std::int64_t* count = here != nullptr ? find_in(counts.by_domain, *here) : nullptr) {
    const auto skew = static_cast<std::int32_t>(*count + 1 - emptiest->second);
    add("spread", 3, fmt::format("raise maxSkew to {}", skew),
        [skew](api::SpreadConstraint& edited) { edited.max_skew = std::max(edited.max_skew, skew); });
  }
}

bool has_terms_as_written(const api::PodSpec& pod, const api::PodSpec& written) {
  const auto outline = [](const api::PodTerm& term) { return std::tie(term.repels, term.topology_key); };
  return std::ranges::equal(*pod.pod_terms, *written.pod_terms, {}, outline, outline);
}

action::EditPod softening(const api::PodTerm& required) {
  return editing(&PodSpec::pod_terms, [words = describe(required)](api::PodTerms& edited) {
    for (api::PodTerm& term : edited) {
      term.weight = term.required() && describe(term) == words ? strongest_preference : term.weight;
    }
  });
}

}  // namespace

Moves moves_against_spread(const RefusedPod& refused) {
  Moves moves;
  const api::SpreadConstraints& all = *refused.pod.shape->spec->spread;
  for (std::size_t position = 0; position < all.size(); ++position) {
    if (all[position].hard) {
      add_spread_moves(refused, position, moves);
    }
  }
  return moves;
}

Moves moves_against_pod_terms(const RefusedPod& refused) {
  Moves moves;
  const PodSpec& spec = *refused.pod.shape->spec;
  for (const api::PodTerm& term : *spec.pod_terms) {
    if (term.required() && has_terms_as_written(spec, refused.written)) {
      moves.push_back({.kind = "pod affinity",
                       .cost = 4,
                       .words = fmt::format("make the {} a preference", describe(term)),
                       .action = softening(term)});
    }
  }
  add_deletion(refused, moves);
  return moves;
}

std::optional<Move> move_to_share_domains(const SimulatedCluster& simulated, PodId pod, const PodSpec& written) {
  const ClusterState& cluster = simulated.state();
  const api::Pod& object = cluster.pod(pod).object;
  const WorkloadName name = workload_of(object.meta);
  const api::Workload* workload = simulated.manifests().find_workload(name);
  const api::PodTerms& terms = *object.spec->pod_terms;
  const auto term = std::ranges::find_if(terms, [&](const api::PodTerm& one) {
    return one.required() && one.repels && one.selector && one.selector->matches(*object.meta.labels);
  });
  if (term == terms.end() || name.owner.kind != api::WorkloadKind::deployment || object.meta.part_of ||
      (workload != nullptr && workload->strategy != api::UpdateStrategy::rolling) ||
      !has_terms_as_written(*object.spec, written)) {
    return std::nullopt;
  }
  std::vector<PodId> running = pods_of(cluster, name);
  const bool is_rolling = std::ranges::any_of(
      running, [&](PodId other) { return cluster.pod(other).object.meta.owner != object.meta.owner; });
  const std::size_t waiting =
      std::erase_if(running, [&](PodId other) { return cluster.pod(other).object.node_name.empty(); });
  if (running.empty() || is_rolling) {
    return std::nullopt;
  }
  const PodId first = rank_for_deletion(cluster, running, running).back();
  return Move{.kind = "pod affinity",
              .cost = 5,
              .words = fmt::format(
                  "change the anti-affinity by {} from required to preferred, and roll with maxUnavailable: {}",
                  term->topology_key, waiting + 1),
              .action = action::GiveWay{cluster.pod(first).object.meta.key(), waiting + 1, softening(*term)},
              .caveat = "Set maxSurge and maxUnavailable back once it has rolled."};
}

Moves moves_against_ports(const RefusedPod& refused) {
  Moves moves;
  add_deletion(refused, moves);
  const api::Containers& containers = *refused.written.containers;
  if (containers.host_network || !refused.refusal.blocker) {
    return moves;
  }
  const std::vector<api::Port>& taken = refused.cluster.pod(*refused.refusal.blocker).shape->host_ports;
  for (const api::Container& container : containers.list) {
    if (const auto port = std::ranges::find_first_of(container.ports, taken, collide); port != container.ports.end()) {
      moves.push_back({.kind = "host port",
                       .cost = 6,
                       .words = fmt::format("remove hostPort {}", port->host_port),
                       .action = editing(&PodSpec::containers,
                                         [unwanted = *port](api::Containers& edited) {
                                           for (api::Container& one : edited.list) {
                                             std::erase(one.ports, unwanted);
                                           }
                                         }),
                       .caveat = "Its clients then need a Service to reach it."});
    }
  }
  return moves;
}

Moves moves_against_volume_users(const RefusedPod& refused) {
  Moves moves = moves_against_volumes(refused);
  add_deletion(refused, moves);
  return moves;
}

}  // namespace berth
