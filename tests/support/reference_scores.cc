#include <algorithm>
#include <cmath>
#include <functional>

#include "api/resources.h"
#include "support/reference.h"

namespace berth::test {
namespace {

using Nodes = std::vector<const api::Node*>;
using Column = std::vector<std::int64_t>;

Column for_each_node(const Nodes& nodes, const std::function<std::int64_t(const api::Node&)>& score) {
  Column column;
  for (const api::Node* node : nodes) {
    column.push_back(score(*node));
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

Wide used_with(const Model& model, const api::Pod& pod, const api::Node& node, std::string_view resource, bool padded) {
  const api::ResourceList padding{{"cpu", api::Quantity::from_millis(100)},
                                  {"memory", api::Quantity::from_units(200 << 20)}};
  const api::RequestRules rules{.where_missing = padded ? &padding : nullptr};
  Wide used = amount_of(api::total_requests(*pod.spec->containers, rules), resource);
  for (const auto& [key, other] : model.pods) {
    used += other.node_name == node.meta.name ? amount_of(api::total_requests(*other.spec->containers, rules), resource)
                                              : 0;
  }
  return used;
}

std::int64_t least_allocated(const Model& model, const api::Pod& pod, const api::Node& node) {
  Wide sum = 0;
  Wide count = 0;
  for (const std::string_view resource : {api::cpu, api::memory}) {
    if (const Wide size = amount_of(node.allocatable, resource); size > 0) {
      sum += std::max<Wide>(0, size - used_with(model, pod, node, resource, true)) * 100 / size;
      ++count;
    }
  }
  return count == 0 ? 0 : saturate(sum / count);
}

std::int64_t balance(const Model& model, const api::Pod& pod, const api::Node& node) {
  const api::ResourceList requests = api::total_requests(*pod.spec->containers, {});
  if (amount_of(requests, api::cpu) == 0 && amount_of(requests, api::memory) == 0) {
    return 0;
  }
  std::vector<double> shares;
  for (const std::string_view resource : {api::cpu, api::memory}) {
    if (const std::int64_t size = amount_of(node.allocatable, resource); size > 0) {
      shares.push_back(
          std::min(1.0, static_cast<double>(used_with(model, pod, node, resource, false)) / static_cast<double>(size)));
    }
  }
  return static_cast<std::int64_t>((1 - (shares.size() == 2 ? std::abs((shares[0] - shares[1]) / 2) : 0)) * 100);
}

std::int64_t image_locality(const Model& model, const api::Pod& pod, const api::Node& node) {
  const auto holds = [&](const api::Node& holder) {
    return std::ranges::any_of(holder.images, [&](const auto& image) {
      return image->names.front() == pod.spec->containers->list.front().image;
    });
  };
  if (!holds(node)) {
    return 0;
  }
  const auto holders = std::ranges::count_if(model.nodes, [&](const auto& entry) { return holds(entry.second); });
  const double share = static_cast<double>(holders) / static_cast<double>(model.nodes.size());
  constexpr std::int64_t least = 23 << 20;
  constexpr std::int64_t most = 1000 << 20;
  const auto size = static_cast<std::int64_t>(static_cast<double>(node.images.front()->size) * share);
  return 100 * (std::clamp(size, least, most) - least) / (most - least);
}

Column affinity(const Model& model, const api::Pod& pod, const Nodes& nodes) {
  Column column = for_each_node(nodes, [&](const api::Node& node) {
    std::int64_t pull = 0;
    for (const auto& [other, where] : placed_pods(model)) {
      for (const api::PodTerm& term : *pod.spec->pod_terms) {
        const bool applies = same_domain(term.topology_key, node, *where) && points_at(model, term, pod, *other, true);
        pull += static_cast<std::int64_t>(applies) * (term.repels ? -term.weight : term.weight);
      }
      for (const api::PodTerm& term : *other->spec->pod_terms) {
        const bool applies = same_domain(term.topology_key, node, *where) && points_at(model, term, *other, pod, false);
        pull += static_cast<std::int64_t>(applies) * (term.repels ? -term.weight : std::max(term.weight, 1));
      }
    }
    return pull;
  });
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

double crowding(const Model& model, const api::Pod& pod, const api::SpreadConstraint& constraint, const Nodes& scored,
                const api::Node& node) {
  const bool by_host = constraint.topology_key == api::hostname_label;
  std::set<std::string> domains;
  for (const api::Node* other : scored) {
    domains.insert(by_host ? other->meta.name : value_on(*other, constraint.topology_key));
  }
  std::int64_t count = by_host ? spread_count(model, constraint, pod, node) : 0;
  for (const auto& [name, other] : model.nodes) {
    if (!by_host && has_keys(*pod.spec->spread, false, other) && counts_for(constraint, pod, other) &&
        value_on(other, constraint.topology_key) == value_on(node, constraint.topology_key)) {
      count += spread_count(model, constraint, pod, other);
    }
  }
  return (static_cast<double>(count) * std::log(static_cast<double>(domains.size() + 2))) + (constraint.max_skew - 1);
}

Column spread(const Model& model, const api::Pod& pod, const Nodes& nodes) {
  const api::SpreadConstraints constraints = soft_constraints(model, pod);
  Nodes scored = nodes;
  std::erase_if(
      scored, [&](const api::Node* node) { return constraints.empty() || !has_keys(*pod.spec->spread, false, *node); });
  const Column raw = for_each_node(scored, [&](const api::Node& node) {
    double sum = 0;
    for (const api::SpreadConstraint& constraint : constraints) {
      sum += node.meta.labels->contains(constraint.topology_key) ? crowding(model, pod, constraint, scored, node) : 0;
    }
    return std::llround(sum);
  });
  return for_each_node(nodes, [&](const api::Node& node) -> std::int64_t {
    const auto position = static_cast<std::size_t>(std::ranges::find(scored, &node) - scored.begin());
    if (position == scored.size()) {
      return 0;
    }
    const auto [least, most] = std::ranges::minmax(raw);
    return most == 0 ? 100 : 100 * (most + least - raw[position]) / most;
  });
}

}  // namespace

Verdicts judge(const Model& model, const api::Pod& pod) {
  Verdicts verdicts;
  Nodes feasible;
  for (const auto& [name, node] : model.nodes) {
    if (std::set<std::string> refusing = refusals_on(model, pod, node); refusing.empty()) {
      feasible.push_back(&node);
    } else {
      verdicts.refusing_plugins[name] = std::move(refusing);
    }
  }
  if (feasible.empty()) {
    return verdicts;
  }
  const auto add = [&](const std::string& plugin, std::int64_t weight, const Column& column) {
    for (std::size_t position = 0; position < feasible.size(); ++position) {
      auto& scores = verdicts.scores[feasible[position]->meta.name];
      if (column[position] != 0) {
        scores[plugin] = weight * column[position];
      }
    }
  };
  const auto soft_taints = [&](const api::Node& node) {
    return std::ranges::count_if(node.taints, [&](const api::Taint& t) {
      return !t.forbids_scheduling() && !api::tolerates(*pod.spec->tolerations, t);
    });
  };
  const auto preference = [&](const api::Node& node) {
    std::int64_t sum = 0;
    for (const api::PreferredNodeTerm& preferred : pod.spec->node_rules->preferred) {
      sum += matches(preferred.term, node) ? preferred.weight : 0;
    }
    return sum;
  };
  add("TaintToleration", 3, share_of_highest(for_each_node(feasible, soft_taints), true));
  add("NodeAffinity", 2, share_of_highest(for_each_node(feasible, preference), false));
  add("NodeResourcesFit", 1,
      for_each_node(feasible, [&](const api::Node& node) { return least_allocated(model, pod, node); }));
  add("NodeResourcesBalancedAllocation", 1,
      for_each_node(feasible, [&](const api::Node& node) { return balance(model, pod, node); }));
  add("ImageLocality", 1,
      for_each_node(feasible, [&](const api::Node& node) { return image_locality(model, pod, node); }));
  add("InterPodAffinity", 2, affinity(model, pod, feasible));
  add("PodTopologySpread", 2, spread(model, pod, feasible));
  return verdicts;
}

}  // namespace berth::test
