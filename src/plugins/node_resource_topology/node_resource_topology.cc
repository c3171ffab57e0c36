#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "api/resources.h"
#include "base/text.h"
#include "framework/filter_results.h"
#include "plugins/node_resource_topology/ledger.h"
#include "plugins/node_resource_topology/strategy.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

using numa::Mask;
using numa::Needs;
using numa::TopologyReport;
using numa::Zones;

enum class Misalignment : std::uint8_t { pod, container, report };
constexpr auto misalignment_reasons =
    std::to_array<std::string_view>({"cannot align pod", "cannot align container", "invalid node topology data"});

/// "4 cpu and 1 nvidia.com/gpu", of those resources that are asked for and have zones.
template <typename AmountOf>
std::string list_amounts(const Zones& zones, const api::ResourceList& asked, const AmountOf& amount_of) {
  std::vector<std::string> parts;
  for (const Zones::ZoneAmounts& stock : zones.stocks()) {
    if (asked.contains(stock.name)) {
      parts.push_back(fmt::format("{} {}", api::format_at_most(stock.name, amount_of(stock)), stock.name));
    }
  }
  return fmt::to_string(fmt::join(parts, " and "));
}

std::string describe_room(const Zones& zones, const api::NodeTopology& report, const api::ResourceList& asked) {
  std::vector<std::string> parts(report.zones.size());
  for (std::size_t zone = 0; zone < parts.size(); ++zone) {
    parts[zone] =
        fmt::format("{} has {} free", report.zones[zone].name,
                    list_amounts(zones, asked, [&](const Zones::ZoneAmounts& stock) { return stock.free[zone]; }));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string name_zones(const api::NodeTopology& report, Mask mask) {
  std::vector<std::string_view> names;
  for (; mask != 0; mask &= mask - 1) {
    names.push_back(report.zones[static_cast<std::size_t>(std::countr_zero(mask))].name);
  }
  return fmt::to_string(fmt::join(names, " and "));
}

std::string_view describe_policy(api::NumaPolicy policy) {
  if (policy == api::NumaPolicy::single_node) {
    return " in one zone";
  }
  return policy == api::NumaPolicy::restricted ? " in as few zones as could hold each" : "";
}

/// Under single-numa-node no container spans zones, so groups explain nothing.
std::string describe_memory_groups(const Zones& zones) {
  std::string text;
  for (std::size_t zone = 0;
       zones.report().policy != api::NumaPolicy::single_node && zone < zones.report().zones.size(); ++zone) {
    const Mask group = zones.memory_group(zone) & zones.all();
    if (group != 0 && std::cmp_equal(std::countr_zero(group), zone)) {
      const std::string names = name_zones(zones.report(), group);
      text += std::has_single_bit(group)
                  ? fmt::format("; other pods have memory in {} alone, so it cannot be joined with another zone", names)
                  : fmt::format("; other pods have memory across {}, so those can only be used together", names);
    }
  }
  return text;
}

std::string name_of(const api::Container& part) { return part.name.empty() ? "the pod" : "the container " + part.name; }

class NodeResourceTopologyMatch final : public FilterPlugin,
                                        public EnqueueExtensions,
                                        public PreFilterExtensions,
                                        public ScorePlugin,
                                        public ExplainPlugin {
 public:
  NodeResourceTopologyMatch(const numa::TopologyReports& reports, numa::Strategy strategy)
      : reports_(reports), strategy_(std::move(strategy)) {}

  void filter(const CycleState& cycle, FilterResults& results) override {
    if (!survey(cycle)) {
      return;
    }
    for (std::size_t tag = 0; tag < misalignment_reasons.size(); ++tag) {
      const bool is_about_room = tag != index(Misalignment::report);
      results.add({.tag = tag, .reads_pods = is_about_room, .resolvable = is_about_room}) -= survey_->refused[tag];
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t tag) const override {
    return std::string(misalignment_reasons.at(tag));
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId node) const override {
    const TopologyReport* report = reports_.of(node);
    if (report == nullptr || tag == index(Misalignment::report)) {
      return "its NodeResourceTopology cannot be understood";
    }
    Zones zones = numa::reckon(cycle.cluster, node, *report);
    const api::Container* part = numa::admit(survey_->needs, zones).refused;
    if (part == nullptr) {
      return "held for a pod that is nominated to this node";
    }
    if (std::ranges::count(zones.stocks(), api::memory, &Zones::ZoneAmounts::name) > 0 &&
        !numa::is_whole(part->requests.value_or(api::memory, {}))) {
      return fmt::format(
          "the memory of {} is not whole bytes, which the kubelet's memory manager rejects; give it in Mi",
          name_of(*part));
    }
    const auto wanted = [&](const Zones::ZoneAmounts& stock) {
      return api::to_amount(stock.name, part->requests.value_or(stock.name, {}));
    };
    return fmt::format("{} needs {}{}; {}{}{}", name_of(*part), list_amounts(zones, part->requests, wanted),
                       describe_policy(report->topology.policy), describe_room(zones, report->topology, part->requests),
                       part->requests.contains(api::memory) ? describe_memory_groups(zones) : "",
                       report->departed.empty() ? "" : "; its next report may show more, since pods have left");
  }

  [[nodiscard]] EventSet events_to_register() const override {
    return {cluster_event::pod_left, {.kind = api::NodeTopology::kind}};
  }

  void focus(const CycleState& cycle, NodeId node) override { focus_ = {.cluster = &cycle.cluster, .node = node}; }

  void adjust(const CycleState& /*cycle*/, const PodAdjustment& change) override {
    std::vector<PodId>& changed = change.is_nominated_pod ? focus_.coming : focus_.gone;
    if (std::erase(changed, change.id) == 0) {
      changed.push_back(change.id);
    }
  }

  [[nodiscard]] bool passes(std::size_t tag) const override {
    const TopologyReport* report = reports_.of(focus_.node);
    if (report == nullptr || tag != index(fault_of(*report))) {
      return true;
    }
    Zones zones = numa::reckon(*focus_.cluster, focus_.node, *report, focus_.gone, focus_.coming);
    return numa::admit(survey_->needs, zones).refused == nullptr;
  }

  Scores score(const CycleState& cycle, const NodeSet& /*feasible*/) override {
    return survey(cycle) ? Scores{.by_node = survey_->scores} : Scores();
  }

  void comment(const CycleState& cycle, std::vector<std::string>& notes) override {
    if (const std::size_t count = survey(cycle) ? reports_.count_expired() : 0; count > 0) {
      notes.push_back(
          fmt::format("The NodeResourceTopology of {} has expired, so NUMA zones are not checked there. See whether "
                      "berth's agent runs.",
                      counted(count, "node")));
    }
  }

  void comment_on_choice(const CycleState& cycle, NodeId node, std::vector<std::string>& notes) override {
    const TopologyReport* report = reports_.of(node);
    if (!survey(cycle) || report == nullptr) {
      return;
    }
    const Needs& needs = survey_->needs;
    Zones zones = numa::reckon(cycle.cluster, node, *report);
    const std::string room = describe_room(zones, report->topology, needs.whole.requests);
    const std::vector<Mask> masks = numa::admit(needs, zones).masks;
    for (std::size_t part = 0; part < masks.size(); ++part) {
      if (masks[part] != 0) {
        notes.push_back(fmt::format("Of its NUMA zones, {}.", room));
        notes.push_back(fmt::format("Its kubelet {} align {} to {}.", report->topology.must_align() ? "would" : "could",
                                    name_of(report->topology.is_by_pod ? needs.whole : needs.parts[part]),
                                    name_zones(report->topology, masks[part])));
      }
    }
  }

 private:
  /// The verdict of every node on pods with some containers.
  struct NodeAlignments {
    Needs needs;
    std::vector<std::uint64_t> revisions;
    std::array<NodeSet, misalignment_reasons.size()> refused;
    std::vector<std::uint8_t> scores;
  };

  struct CachedZones {
    std::uint64_t revision = 0;
    Zones zones;
  };

  struct Focus {
    const ClusterState* cluster = nullptr;
    NodeId node{};
    std::vector<PodId> gone;
    std::vector<PodId> coming;
  };

  static Misalignment fault_of(const TopologyReport& report) {
    const Misalignment by_scope = report.topology.is_by_pod ? Misalignment::pod : Misalignment::container;
    return report.topology.is_sound ? by_scope : Misalignment::report;
  }

  /// Brings the pod's survey up to date. False if there is nothing to align.
  bool survey(const CycleState& cycle) {
    const ClusterState& cluster = cycle.cluster;
    if (reports_.empty()) {
      return false;
    }
    const std::size_t capacity = cluster.nodes().capacity();
    auto [found, hit] = surveys_.lookup(cycle.shape.spec->containers, capacity);
    survey_ = &found;
    if (!hit) {
      found = {.needs = Needs(*cycle.shape.spec->containers),
               .revisions = std::vector<std::uint64_t>(capacity),
               .scores = std::vector<std::uint8_t>(capacity)};
      found.refused.fill(NodeSet(capacity));
    }
    if (found.needs.whole.requests.empty()) {
      return false;
    }
    ledgers_.resize(capacity);
    for (const NodeId node : cluster.nodes().present()) {
      if (std::exchange(found.revisions[index(node)], cluster.revision(node)) != cluster.revision(node)) {
        judge(cluster, node);
      }
    }
    return true;
  }

  void judge(const ClusterState& cluster, NodeId node) {
    std::ranges::for_each(survey_->refused, [&](NodeSet& nodes) { nodes.erase(node); });
    survey_->scores[index(node)] = 0;
    const TopologyReport* report = reports_.of(node);
    if (report == nullptr) {
      return;
    }
    CachedZones& ledger = ledgers_[index(node)];
    if (std::exchange(ledger.revision, cluster.revision(node)) != cluster.revision(node)) {
      ledger.zones = numa::reckon(cluster, node, *report);
    }
    Zones after = ledger.zones;
    if (const numa::Admission admission = numa::admit(survey_->needs, after);
        admission.refused == nullptr && report->topology.is_sound) {
      survey_->scores[index(node)] = strategy_.score(after, survey_->needs, admission.masks);
    } else {
      survey_->refused[index(fault_of(*report))].insert(node);
    }
  }

  const numa::TopologyReports& reports_;
  numa::Strategy strategy_;
  SlotCache<Shared<api::Containers>, NodeAlignments> surveys_{256};
  NodeAlignments* survey_ = nullptr;
  std::vector<CachedZones> ledgers_;  ///< By node.
  Focus focus_;
};

std::unique_ptr<Plugin> make_node_resource_topology(const api::Field& args, const Handle& handle) {
  // The last three are for the caches of scheduler-plugins. berth always reserves, and needs no resync.
  args.allow({"apiVersion", "kind", "scoringStrategy", "cacheResyncPeriodSeconds", "discardReservedNodes", "cache"});
  return std::make_unique<NodeResourceTopologyMatch>(handle.cluster.extend<numa::TopologyReports>(),
                                                     numa::Strategy(args["scoringStrategy"]));
}

}  // namespace

/// Keeps a pod off the nodes whose Topology Manager would reject it, and scores the NUMA zones that it would get.
Registration node_resource_topology_plugin() {
  using enum Point;
  return {.name = "NodeResourceTopologyMatch",
          .points = {filter, score, reserve, post_bind},
          .make = make_node_resource_topology,
          .origin = Origin::opt_in,
          .kinds = api::topology_kinds(),
          .brings = "KubeletRejectionBackoff"};
}

}  // namespace berth::plugins
