#include "advice/explain/diagnosis.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "state/volume_reach.h"

namespace berth {
namespace {

ResourceShortage::Kind kind_of(const ResourceShortage& scarcity) {
  using enum ResourceShortage::Kind;
  if (scarcity.most_allocatable < scarcity.needed) {
    return too_large;
  }
  if (scarcity.most_free >= scarcity.needed) {
    return mismatch;
  }
  return scarcity.free_in_sum < scarcity.needed ? shortage : fragmentation;
}

void add_substitutes(const ClusterState& cluster, std::span<const NodeId> nodes, ResourceShortage& scarcity) {
  const ResourceTable& resources = cluster.resources();
  for (std::size_t position = 0; position < resources.size(); ++position) {
    const auto id = static_cast<ResourceId>(position);
    for (const NodeId node : are_substitutes(scarcity.resource, resources.name(id)) ? nodes : nodes.first(0)) {
      if (const std::int64_t free = resources[id].free[index(node)]; free > 0) {
        scarcity.substitutes[resources.name(id)] += free;
      }
    }
  }
}

/// One letter is wrong, two have changed places, or only case and punctuation differ. Another last letter is no
/// slip, nor is any letter of a name with digits: that is how zones, types, pools and GPUs are told apart.
bool is_slip_of(std::string_view wanted, std::string_view found) {
  const auto only = [](std::string_view text, bool (*is_kept)(unsigned char)) {
    std::string kept = lower_case(text);
    std::erase_if(kept, [&](unsigned char letter) { return !is_kept(letter); });
    return kept;
  };
  if (only(wanted, absl::ascii_isalnum) == only(found, absl::ascii_isalnum)) {
    return true;
  }
  constexpr std::size_t shortest = 4;
  return std::min(wanted.size(), found.size()) >= shortest && only(wanted, absl::ascii_isdigit).empty() &&
         only(found, absl::ascii_isdigit).empty() &&
         wanted.substr(0, wanted.size() - 1) != found.substr(0, found.size() - 1) &&
         edit_distance(wanted, found) <= (std::ranges::is_permutation(wanted, found) ? 2U : 1U);
}

std::vector<ResourceShortage> find_scarcities(const ClusterState& cluster, const PodShape& pod,
                                              const Explanation& explanation) {
  std::vector<NodeId> willing;
  for (const NodeVerdict& verdict : explanation.nodes) {
    if (std::ranges::all_of(verdict.refusals, [](const Refusal& refusal) { return refusal.miss > 0; })) {
      willing.push_back(verdict.node);
    }
  }
  std::vector<ResourceShortage> scarcities;
  for (const Demand& demand : pod.demands) {
    const ResourceColumns& columns = cluster.resources()[demand.resource];
    ResourceShortage scarcity{
        .resource = cluster.resources().name(demand.resource), .nodes = willing.size(), .needed = demand.asked};
    bool is_lacking = false;
    for (const NodeId node : willing) {
      const std::int64_t free = std::max<std::int64_t>(0, columns.free[index(node)]);
      is_lacking = is_lacking || free < demand.asked;
      scarcity.free_in_sum += free;
      const bool is_first_provider = columns.allocatable[index(node)] > 0 && ++scarcity.providers == 1;
      if (node == willing.front() || is_first_provider || free > scarcity.most_free) {
        scarcity.roomiest_node = cluster.nodes().name(node);
      }
      scarcity.most_free = std::max(scarcity.most_free, free);
      scarcity.most_allocatable = std::max(scarcity.most_allocatable, columns.allocatable[index(node)]);
    }
    if (is_lacking) {
      scarcity.kind = kind_of(scarcity);
      add_substitutes(cluster, willing, scarcity);
      scarcities.push_back(std::move(scarcity));
    }
  }
  // Where one resource rules out every node, the others are beside the point.
  const auto is_mismatch = [](const ResourceShortage& scarcity) {
    return scarcity.kind == ResourceShortage::Kind::mismatch;
  };
  if (!std::ranges::all_of(scarcities, is_mismatch)) {
    std::erase_if(scarcities, is_mismatch);
  }
  return scarcities;
}

std::vector<NearLabel> find_near_labels(const ClusterState& cluster, const api::NodeRules& rules) {
  std::set<api::Labels::Entry> wanted(rules.selector.begin(), rules.selector.end());
  for (const api::NodeTerm& term : rules.required) {
    for (const api::Requirement& requirement : term.labels.requirements()) {
      if (requirement.op == api::Operator::in && !requirement.values.empty() &&
          cluster.matcher().select(api::Selector({requirement})).empty()) {
        wanted.emplace(requirement.key, requirement.values.front());
      }
    }
  }
  std::vector<NearLabel> found;
  for (const api::Labels::Entry& label : wanted) {
    if (auto near = find_near_label(cluster, label)) {
      found.push_back(std::move(*near));
    }
  }
  return found;
}

std::vector<std::string> find_missing(const ClusterState& cluster, const api::Pod& pod) {
  std::vector<std::string> sentences;
  for (const api::SpreadConstraint& constraint : *pod.spec->spread) {
    if (const std::string& key = constraint.topology_key;
        constraint.hard && cluster.nodes().topology(key).labelled().empty()) {
      sentences.push_back(
          fmt::format("No node has the topologyKey {}{}", key, did_you_mean(key, cluster.nodes().label_keys())));
    }
  }
  std::vector<std::string_view> classes;
  for (const auto& [name, unused] : cluster.storage().all<api::StorageClass>()) {
    classes.push_back(name);
  }
  for (const api::PodVolume& volume : *pod.spec->volumes) {
    const api::PersistentVolumeClaim* claim = cluster.storage().claim_of(pod.meta, volume);
    if (claim == nullptr && !volume.claim.empty()) {
      sentences.push_back(fmt::format("The PersistentVolumeClaim {} does not exist", volume.claim));
    }
    if (const api::PersistentVolume* gone = claim != nullptr ? volume_of_gone_node(cluster, *claim) : nullptr) {
      sentences.push_back(fmt::format("The claim {} is bound to the volume {}, whose node is gone ({})",
                                      claim->meta.name, gone->meta.name, api::to_string(gone->affinity->terms)));
    }
    if (claim == nullptr || claim->is_bound() || cluster.storage().class_of(*claim) != nullptr) {
      continue;
    }
    const std::string wanted = claim->spec.traits.class_name();
    sentences.push_back(
        wanted.empty() ? fmt::format("The claim {} has no volume, and no StorageClass to make one", claim->meta.name)
                       : fmt::format("The claim {} asks for the StorageClass {}, which does not exist{}",
                                     claim->meta.name, wanted, did_you_mean(wanted, classes)));
  }
  return sentences;
}

}  // namespace

std::optional<NearLabel> find_near_label(const ClusterState& cluster, const api::Labels::Entry& wanted) {
  const NodeTable& nodes = cluster.nodes();
  const std::string key(nodes.topology(wanted.first).domain_count() > 0
                            ? wanted.first
                            : nearest(wanted.first, nodes.label_keys()).value_or(""));
  const Topology& topology = nodes.topology(key);
  if (topology.domain_count() == 0 || (key == wanted.first && topology.find(wanted.second))) {
    return std::nullopt;
  }
  std::vector<std::string_view> values;
  values.reserve(topology.domain_count());
  for (std::size_t position = 0; position < topology.domain_count(); ++position) {
    values.push_back(topology.value(static_cast<Domain>(position)));
  }
  std::optional<std::string_view> value =
      topology.find(wanted.second) ? std::optional<std::string_view>(wanted.second) : nearest(wanted.second, values);
  if (!value && (topology.find("") || values.size() == 1)) {
    value = topology.find("") ? "" : values.front();
  }
  if (!value) {
    return std::nullopt;
  }
  const api::Labels::Entry found{key, *value};
  if (key != wanted.first && !is_slip_of(wanted.first, key) && !is_slip_of(wanted.second, found.second)) {
    return std::nullopt;
  }
  return NearLabel{.wanted = wanted,
                   .found = found,
                   .nodes = cluster.matcher().select(api::Selector(api::Labels{found})).count(),
                   .is_typo = key != api::instance_type_label && is_slip_of(wanted.first, key) &&
                              (key != wanted.first || is_slip_of(wanted.second, found.second))};
}

bool are_substitutes(std::string_view resource, std::string_view other) {
  const auto maker = [](std::string_view name) { return name.substr(0, name.find('/')); };
  const auto is_count = [](std::string_view name) {
    return name.ends_with("/gpu") || name.ends_with("/gpu.shared") || name.contains("/mig-");
  };
  return resource != other && is_count(resource) && is_count(other) && maker(resource) == maker(other);
}

const api::PersistentVolume* volume_of_gone_node(const ClusterState& cluster, const api::PersistentVolumeClaim& claim) {
  const auto* volume =
      claim.is_bound() ? cluster.storage().find<api::PersistentVolume>(claim.spec.volume_name) : nullptr;
  const auto names_a_node = [](const api::NodeTerm& term) {
    return std::ranges::any_of(term.labels.requirements(), [](const api::Requirement& one) {
      return one.key.ends_with("/hostname") || one.key.ends_with("/node") || one.key.ends_with("/nodename");
    });
  };
  const bool is_gone = volume != nullptr && std::ranges::any_of(volume->affinity->terms, names_a_node) &&
                       !nodes_reaching(cluster, *volume).intersects(cluster.nodes().present());
  return is_gone ? volume : nullptr;
}

Diagnosis diagnose(ClusterState& cluster, Scheduler& scheduler, PodId pod, const Explanation& explanation) {
  Diagnosis diagnosis{.conflict = find_conflict(cluster, scheduler, pod)};
  const PodShape& shape = *cluster.pod(pod).shape;
  diagnosis.scarcities = find_scarcities(cluster, shape, explanation);
  diagnosis.near_labels = find_near_labels(cluster, *shape.spec->node_rules);
  diagnosis.missing = find_missing(cluster, cluster.pod(pod).object);
  for (const api::SpreadConstraint& constraint : *shape.spec->spread) {
    if (constraint.hard) {
      diagnosis.spread.push_back(count_spread(cluster, shape, constraint));
    }
  }
  return diagnosis;
}

}  // namespace berth
