#include <algorithm>
#include <cmath>
#include <functional>

#include "api/resources.h"
#include "support/reference_filters.h"

namespace berth::test::reference {
namespace {

using Nodes = std::vector<const NodeInfo*>;
using Column = std::vector<std::int64_t>;

Column for_each_node(const Nodes& nodes, const std::function<std::int64_t(const NodeInfo&)>& score) {
  Column column;
  for (const NodeInfo* info : nodes) {
    column.push_back(score(*info));
  }
  return column;
}

Column share_of_highest(Column column, bool reversed) {
  const std::int64_t highest = std::ranges::max(column);
  for (std::int64_t& score : column) {
    score = highest == 0 ? 0 : 100 * score / highest;
    score = reversed ? 100 - score : score;
  }
  return column;
}

Wide used_with(const api::Pod& pod, const NodeInfo& info, std::string_view resource, bool padded) {
  const api::ResourceList padding{{"cpu", api::Quantity::from_millis(100)},
                                  {"memory", api::Quantity::from_units(200 << 20)}};
  const api::RequestRules rules{.where_missing = padded ? &padding : nullptr};
  Wide used = amount_of(api::total_requests(*pod.spec->containers, rules), resource);
  for (const api::Pod* other : info.pods) {
    used += amount_of(api::total_requests(*other->spec->containers, rules), resource);
  }
  return used;
}

std::int64_t least_allocated(const api::Pod& pod, const NodeInfo& info) {
  Wide sum = 0;
  Wide count = 0;
  for (const std::string_view resource : {api::cpu, api::memory}) {
    if (const Wide size = amount_of(info.node->allocatable, resource); size > 0) {
      sum += std::max<Wide>(0, size - used_with(pod, info, resource, true)) * 100 / size;
      ++count;
    }
  }
  return count == 0 ? 0 : saturate(sum / count);
}

std::int64_t balance(const api::Pod& pod, const NodeInfo& info) {
  const api::ResourceList requests = api::total_requests(*pod.spec->containers, {});
  if (amount_of(requests, api::cpu) == 0 && amount_of(requests, api::memory) == 0) {
    return 0;
  }
  std::vector<double> shares;
  for (const std::string_view resource : {api::cpu, api::memory}) {
    if (const std::int64_t size = amount_of(info.node->allocatable, resource); size > 0) {
      shares.push_back(
          std::min(1.0, static_cast<double>(used_with(pod, info, resource, false)) / static_cast<double>(size)));
    }
  }
  return static_cast<std::int64_t>((1 - (shares.size() == 2 ? std::abs((shares[0] - shares[1]) / 2) : 0)) * 100);
}

Column image_locality(const Model& model, const api::Pod& pod, const Nodes& nodes) {
  const auto holds = [&](const api::Node& holder) {
    return std::ranges::any_of(holder.images, [&](const auto& image) {
      return image->names.front() == pod.spec->containers->list.front().image;
    });
  };
  const auto holders = std::ranges::count_if(model.nodes, [&](const auto& entry) { return holds(entry.second); });
  const double share = static_cast<double>(holders) / static_cast<double>(model.nodes.size());
  return for_each_node(nodes, [&](const NodeInfo& info) -> std::int64_t {
    if (!holds(*info.node)) {
      return 0;
    }
    constexpr std::int64_t least = 23 << 20;
    constexpr std::int64_t most = 1000 << 20;
    const auto size = static_cast<std::int64_t>(static_cast<double>(info.node->images.front()->size) * share);
    return 100 * (std::clamp(size, least, most) - least) / (most - least);
  });
}

void add_pull(const Model& model, const api::Pod& pod, const api::Pod& other, const api::Node& where,
              DomainSums& pull) {
  for (const api::PodTerm& term : *pod.spec->pod_terms) {
    if (points_at(model, term, pod, other, true)) {
      pull.add(term.topology_key, where, term.repels ? -term.weight : term.weight);
    }
  }
  for (const api::PodTerm& term : *other.spec->pod_terms) {
    if (points_at(model, term, other, pod, false)) {
      pull.add(term.topology_key, where, term.repels ? -term.weight : std::max(term.weight, 1));
    }
  }
}

Column affinity(const Filters& filters, const Nodes& nodes) {
  DomainSums pull;
  for (const auto& [name, info] : filters.nodes()) {
    for (const api::Pod* other : info.pods) {
      add_pull(filters.model(), filters.pod(), *other, *info.node, pull);
    }
  }
  Column column = for_each_node(nodes, [&](const NodeInfo& info) { return pull.around(*info.node); });
  const auto [least, most] = std::ranges::minmax(column);
  for (std::int64_t& score : column) {
    score =
        most == least
            ? 0
            : static_cast<std::int64_t>(100 * (static_cast<double>(score - least) / static_cast<double>(most - least)));
  }
  return column;
}

api::SpreadConstraints soft_constraints(const Model& model, const api::Pod& pod) {
  api::SpreadConstraints constraints = *pod.spec->spread;
  std::erase_if(constraints, [](const api::SpreadConstraint& constraint) { return constraint.hard; });
  api::Selector siblings;
  for (const auto& [key, service] : model.services) {
    if (service.meta.namespace_name == pod.meta.namespace_name &&
        api::Selector(service.selector).matches(*pod.meta.labels)) {
      siblings.add(api::Selector(service.selector));
    }
  }
  if (pod.spec->spread || siblings.empty()) {
    return constraints;
  }
  return {{.hard = false, .max_skew = 3, .topology_key = std::string(api::hostname_label), .selector = siblings},
          {.hard = false, .max_skew = 5, .topology_key = std::string(api::zone_label), .selector = siblings}};
}

std::string value_on(const api::Node& node, const std::string& key) {
  return node.meta.labels->contains(key) ? *node.meta.labels->find(key) : "";
}

/// Adds what one constraint holds against each of the scored nodes.
void add_crowding(const Filters& filters, const api::SpreadConstraint& constraint, const Nodes& scored,
                  std::map<const NodeInfo*, double>& crowding) {
  const api::Pod& pod = filters.pod();
  const std::string& key = constraint.topology_key;
  const bool by_host = key == api::hostname_label;
  std::set<std::string> domains;
  for (const NodeInfo* info : scored) {
    domains.insert(by_host ? info->node->meta.name : value_on(*info->node, key));
  }
  std::map<std::string, std::int64_t> counts;
  for (const auto& [name, info] : filters.nodes()) {
    if (by_host || (has_keys(*pod.spec->spread, false, *info.node) && counts_for(constraint, pod, *info.node))) {
      counts[by_host ? name : value_on(*info.node, key)] += spread_count(constraint, pod, info);
    }
  }
  for (const NodeInfo* info : scored) {
    const auto count = static_cast<double>(counts[by_host ? info->node->meta.name : value_on(*info->node, key)]);
    const double term = (count * std::log(static_cast<double>(domains.size() + 2))) + (constraint.max_skew - 1);
    crowding[info] += info->node->meta.labels->contains(key) ? term : 0;
  }
}

Column spread(const Filters& filters, const Nodes& nodes) {
  Nodes scored = nodes;
  std::erase_if(scored,
                [&](const NodeInfo* info) { return !has_keys(*filters.pod().spec->spread, false, *info->node); });
  std::map<const NodeInfo*, double> crowding;
  for (const api::SpreadConstraint& constraint : soft_constraints(filters.model(), filters.pod())) {
    add_crowding(filters, constraint, scored, crowding);
  }
  if (crowding.empty()) {
    return Column(nodes.size());
  }
  const auto raw = [&](const NodeInfo& info) -> std::int64_t { return std::llround(crowding.at(&info)); };
  const auto range = std::ranges::minmax(for_each_node(scored, raw));
  return for_each_node(nodes, [&](const NodeInfo& info) -> std::int64_t {
    if (!crowding.contains(&info)) {
      return 0;
    }
    return range.max == 0 ? 100 : 100 * (range.max + range.min - raw(info)) / range.max;
  });
}

void add_scores(const Filters& filters, const Nodes& feasible, Verdicts& verdicts) {
  const api::Pod& pod = filters.pod();
  const auto add = [&](const std::string& plugin, std::int64_t weight, const Column& column) {
    for (std::size_t position = 0; position < feasible.size(); ++position) {
      auto& scores = verdicts.scores[feasible[position]->node->meta.name];
      if (column[position] != 0) {
        scores[plugin] = weight * column[position];
      }
    }
  };
  const auto soft_taints = [&](const NodeInfo& info) {
    return std::ranges::count_if(info.node->taints, [&](const api::Taint& t) {
      return !t.forbids_scheduling() && !api::tolerates(*pod.spec->tolerations, t);
    });
  };
  const auto preference = [&](const NodeInfo& info) {
    std::int64_t sum = 0;
    for (const api::PreferredNodeTerm& preferred : pod.spec->node_rules->preferred) {
      sum += matches(preferred.term, *info.node) ? preferred.weight : 0;
    }
    return sum;
  };
  add("TaintToleration", 3, share_of_highest(for_each_node(feasible, soft_taints), true));
  add("NodeAffinity", 2, share_of_highest(for_each_node(feasible, preference), false));
  add("NodeResourcesFit", 1, for_each_node(feasible, [&](const NodeInfo& info) { return least_allocated(pod, info); }));
  add("NodeResourcesBalancedAllocation", 1,
      for_each_node(feasible, [&](const NodeInfo& info) { return balance(pod, info); }));
  add("ImageLocality", 1, image_locality(filters.model(), pod, feasible));
  add("InterPodAffinity", 2, affinity(filters, feasible));
  add("PodTopologySpread", 2, spread(filters, feasible));
}

}  // namespace

Verdicts judge(const Filters& filters) {
  Verdicts verdicts;
  Nodes feasible;
  for (const auto& [name, info] : filters.nodes()) {
    if (const FilterStatus status = filters.run(info); status.passes()) {
      feasible.push_back(&info);
    } else {
      verdicts.refusing_plugins[name].insert(status.plugins.begin(), status.plugins.end());
    }
  }
  if (!feasible.empty()) {
    add_scores(filters, feasible, verdicts);
  }
  return verdicts;
}

}  // namespace berth::test::reference

namespace berth::test {

Verdicts judge(const Model& model, const api::Pod& pod) { return reference::judge(reference::Filters(model, pod)); }

}  // namespace berth::test
