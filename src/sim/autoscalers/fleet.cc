#include "sim/autoscalers/fleet.h"

#include <algorithm>

#include "sim/controllers/displacement.h"

namespace berth::sizing {
namespace {

/// A pod of each DaemonSet. One that runs has been through the webhooks, but only the template says which nodes it
/// is for: the controller has put the name of one in place of its affinity.
std::vector<api::Pod> daemons_of(const SimulatedCluster& simulated) {
  std::map<WorkloadName, api::Pod> daemons;
  for (const PodId id : simulated.state().all_pods()) {
    if (const api::Pod& pod = simulated.state().pod(id).object; pod.meta.owner->kind == api::WorkloadKind::daemon_set) {
      daemons.try_emplace(workload_of(pod.meta), pod);
    }
  }
  for (const auto& [name, manifest] : simulated.manifests().workloads()) {
    if (name.owner.kind != api::WorkloadKind::daemon_set) {
      continue;
    }
    if (const Result<api::Pod> pod = simulated.pod_from_template(manifest)) {
      daemons.try_emplace(name, *pod);
    }
  }
  std::vector<api::Pod> pods;
  for (auto& [name, pod] : daemons) {
    const api::Workload* workload = simulated.manifests().find_workload(name);
    revise(pod.spec, [&](api::PodSpec& spec) {
      revise(spec.node_rules, [&](api::NodeRules& rules) {
        rules.required = workload != nullptr ? workload->pod.spec->node_rules->required : std::vector<api::NodeTerm>();
      });
    });
    pods.push_back(std::move(pod));
  }
  return pods;
}

/// The matcher would answer the same, but for all nodes at once.
bool runs_on(const api::PodSpec& daemon, const api::Node& node) {
  const api::NodeRules& rules = *daemon.node_rules;
  const auto matches = [&](const api::NodeTerm& term) {
    return term.name.empty() && !term.labels.empty() && term.labels.matches(*node.meta.labels);
  };
  const auto bars = [&](const api::Taint& taint) {
    return taint.forbids_scheduling() && !api::tolerates(*daemon.tolerations, taint);
  };
  return api::Selector(rules.selector).matches(*node.meta.labels) &&
         (rules.required.empty() || std::ranges::any_of(rules.required, matches)) &&
         std::ranges::none_of(node.taints, bars);
}

}  // namespace

Fleet::Fleet(SimulatedCluster& simulated, const NodePools& pools)
    : cluster_(simulated.state()),
      pools_(pools),
      daemons_(daemons_of(simulated)),
      sizes_(pools.pools.size()),
      serials_(pools.pools.size()) {
  for (const NodeId node : cluster_.nodes().present()) {
    const auto found =
        std::ranges::find_if(pools.pools, [&](const NodePool& pool) { return pool.claims(cluster_.nodes()[node]); });
    if (found != pools.pools.end()) {
      enrol(node, found - pools.pools.begin());
    }
  }
}

void Fleet::enrol(NodeId node, std::optional<std::size_t> pool) {
  const std::optional<std::size_t> before = exchange_entry(members_, node, pool);
  if (before) {
    --sizes_[*before];
  }
  if (pool) {
    ++sizes_[*pool];
  }
  cluster_.journal().record([this, node, before] { enrol(node, before); });
}

void Fleet::forget(NodeId node) { enrol(node, std::nullopt); }

std::vector<Offer> Fleet::offers_of(std::size_t pool) const {
  const std::vector<std::string>& zones = pools_.pools[pool].zones;
  const Topology& topology = cluster_.nodes().topology(api::zone_label);
  std::vector<std::size_t> counts(topology.domain_count());
  for (const auto& [node, its_pool] : members_) {
    if (const auto domain = topology.domain_of(node); domain && its_pool == pool) {
      ++counts[index(*domain)];
    }
  }
  std::vector<Offer> found;
  found.reserve(zones.size());
  for (std::size_t zone = 0; zone < zones.size(); ++zone) {
    found.push_back({.pool = pool, .zone = zone});
  }
  std::ranges::stable_sort(found, {}, [&](Offer offer) {
    const std::optional<Domain> domain = topology.find(zones[offer.zone]);
    return domain ? counts[index(*domain)] : 0;
  });
  return found;
}

std::vector<Offer> Fleet::offers() const {
  std::vector<Offer> all;
  for (std::size_t pool = 0; pool < sizes_.size(); ++pool) {
    if (sizes_[pool] < pools_.pools[pool].most) {
      std::ranges::copy(offers_of(pool), std::back_inserter(all));
    }
  }
  return all;
}

double Fleet::price_per_hour() const {
  double price = 0;
  for (std::size_t pool = 0; pool < sizes_.size(); ++pool) {
    price += static_cast<double>(sizes_[pool]) * pools_.pools[pool].price.value_or(0);
  }
  return price;
}

NodeId Fleet::add(Offer offer) {
  const NodePool& pool = pools_.pools[offer.pool];
  std::size_t& serial = serials_[offer.pool];
  cluster_.journal().record([&serial, before = serial] { serial = before; });
  std::string name;
  do {
    name = fmt::format("{}-new-{}", pool.name, ++serial);
  } while (cluster_.nodes().find(name));

  api::Labels labels = pool.labels;
  labels.fill_from({{"kubernetes.io/arch", "amd64"}, {"kubernetes.io/os", "linux"}});
  labels[api::hostname_label] = name;
  labels[pool_label] = pool.name;
  if (!pool.zones[offer.zone].empty()) {
    labels[api::zone_label] = pool.zones[offer.zone];
  }
  const NodeId node = cluster_.set_node({.meta = {.name = name, .labels = Shared(std::move(labels))},
                                         .taints = pool.taints,
                                         .allocatable = pool.allocatable});
  for (const api::Pod& daemon : daemons_) {
    api::Pod pod = fresh_copy(daemon, fmt::format("{}-{}", daemon.meta.owner->name, name));
    pod.node_name = name;
    if (runs_on(*pod.spec, cluster_.nodes()[node]) && !cluster_.find_pod(pod.meta.key())) {
      cluster_.add_pod(std::move(pod), 0);
    }
  }
  enrol(node, offer.pool);
  return node;
}

std::vector<NodeId> Fleet::top_up() {
  std::vector<NodeId> added;
  for (std::size_t pool = 0; pool < sizes_.size(); ++pool) {
    while (sizes_[pool] < pools_.pools[pool].least) {
      added.push_back(add(offers_of(pool).front()));
    }
  }
  return added;
}

}  // namespace berth::sizing
