#include "plugins/node_resource_topology/node_resource_topology.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/resources.h"
#include "engine/sieve.h"
#include "plugins/node_resource_topology/ledger.h"
#include "plugins/node_resource_topology/strategy.h"

namespace berth::plugins {
namespace {

using numa::Mask;
using numa::Needs;
using numa::Zones;

enum class Misalignment : std::uint8_t { pod, container, report };
constexpr auto misalignment_reasons =
    std::to_array<std::string_view>({"cannot align pod", "cannot align container", "invalid node topology data"});

const ZoneReport* report_of(const ClusterState& cluster, NodeId node) {
  return find_in(cluster.zone_reports(), cluster.nodes().name(node));
}

/// "4 cpu and 1 nvidia.com/gpu", of those resources that are asked for and have zones.
template <typename AmountOf>
std::string list_amounts(const Zones& zones, const api::ResourceList& asked, const AmountOf& amount_of) {
  std::vector<std::string> parts;
  for (const Zones::Stock& stock : zones.stocks()) {
    if (asked.contains(stock.name)) {
      parts.push_back(fmt::format("{} {}", api::format_at_most(stock.name, amount_of(stock)), stock.name));
    }
  }
  return fmt::to_string(fmt::join(parts, " and "));
}

std::string describe_room(const Zones& zones, const api::NodeTopology& report, const api::ResourceList& asked) {
  std::vector<std::string> parts(report.zones.size());
  for (std::size_t zone = 0; zone < parts.size(); ++zone) {
    parts[zone] = fmt::format("{} has {} free", report.zones[zone].name,
                              list_amounts(zones, asked, [&](const Zones::Stock& stock) { return stock.free[zone]; }));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string name_of(const api::Container& part) { return part.name.empty() ? "the pod" : "the container " + part.name; }

class NodeResourceTopologyMatch final : public Filter, public Scorer, public Commentator {
 public:
  explicit NodeResourceTopologyMatch(numa::Strategy strategy) : strategy_(std::move(strategy)) {}

  void filter(const Cycle& cycle, Sieve& sieve) override {
    if (!survey(cycle)) {
      return;
    }
    for (std::size_t tag = 0; tag < misalignment_reasons.size(); ++tag) {
      const bool is_about_room = tag != index(Misalignment::report);
      sieve.add({.tag = tag, .reads_pods = is_about_room, .curable = is_about_room}) -= survey_->refused[tag];
    }
  }

  [[nodiscard]] std::string reason(const Cycle& /*cycle*/, std::size_t tag) const override {
    return std::string(misalignment_reasons.at(tag));
  }

  [[nodiscard]] std::string detail(const Cycle& cycle, std::size_t tag, NodeId node) const override {
    const ZoneReport* report = report_of(cycle.cluster, node);
    if (report == nullptr || tag == index(Misalignment::report)) {
      return "its NodeResourceTopology cannot be understood";
    }
    Zones zones = numa::reckon(cycle.cluster, node, *report);
    const api::Container* part = zones.admit(survey_->needs).refused;
    if (part == nullptr) {
      return "held for a pod that is nominated to this node";
    }
    const auto wanted = [&](const Zones::Stock& stock) {
      return api::to_amount(stock.name, part->requests.value_or(stock.name, {}));
    };
    return fmt::format(
        "{} needs {} in {}; {}{}", name_of(*part), list_amounts(zones, part->requests, wanted),
        report->topology.policy == api::NumaPolicy::single_node ? "one zone" : "as few zones as could hold each",
        describe_room(zones, report->topology, part->requests),
        report->departed.empty() ? "" : "; its next report may show more, since pods have left");
  }

  [[nodiscard]] Changes helped_by() const override { return Changes::hardware | Changes::pod_left; }

  void focus(const Cycle& cycle, NodeId node) override { focus_ = {.cluster = &cycle.cluster, .node = node}; }

  void adjust(const Cycle& /*cycle*/, const Adjustment& change) override {
    std::vector<PodId>& changed = change.is_nominee ? focus_.coming : focus_.gone;
    if (std::erase(changed, change.id) == 0) {
      changed.push_back(change.id);
    }
  }

  [[nodiscard]] bool passes(std::size_t tag) const override {
    const ZoneReport* report = report_of(*focus_.cluster, focus_.node);
    return report == nullptr || !report->topology.rejects_pods() || tag != index(fault_of(*report)) ||
           numa::reckon(*focus_.cluster, focus_.node, *report, focus_.gone, focus_.coming)
                   .admit(survey_->needs)
                   .refused == nullptr;
  }

  Scores score(const Cycle& cycle, const NodeSet& /*feasible*/) override {
    return survey(cycle) ? Scores{.by_node = survey_->scores} : Scores();
  }

  void comment_on_choice(const Cycle& cycle, NodeId node, std::vector<std::string>& notes) override {
    const ZoneReport* report = report_of(cycle.cluster, node);
    if (!survey(cycle) || report == nullptr) {
      return;
    }
    const Needs& needs = survey_->needs;
    Zones zones = numa::reckon(cycle.cluster, node, *report);
    const std::string room = describe_room(zones, report->topology, needs.whole.requests);
    const std::vector<Mask> masks = zones.admit(needs).masks;
    for (std::size_t part = 0; part < masks.size(); ++part) {
      std::vector<std::string_view> names;
      for (Mask rest = masks[part]; rest != 0; rest &= rest - 1) {
        names.push_back(report->topology.zones[static_cast<std::size_t>(std::countr_zero(rest))].name);
      }
      if (!names.empty()) {
        notes.push_back(fmt::format("Of its NUMA zones, {}.", room));
        notes.push_back(fmt::format(
            "Its kubelet {} align {} to {}.", report->topology.rejects_pods() ? "would" : "could",
            name_of(report->topology.is_by_pod ? needs.whole : needs.parts[part]), fmt::join(names, " and ")));
      }
    }
  }

 private:
  /// The verdict of every node on pods with some containers.
  struct Survey {
    Needs needs;
    std::vector<std::uint64_t> revisions;
    std::array<NodeSet, misalignment_reasons.size()> refused;
    std::vector<std::uint8_t> scores;
  };

  struct Ledger {
    std::uint64_t revision = 0;
    Zones zones;
  };

  struct Focus {
    const ClusterState* cluster = nullptr;
    NodeId node{};
    std::vector<PodId> gone;
    std::vector<PodId> coming;
  };

  static Misalignment fault_of(const ZoneReport& report) {
    const Misalignment by_scope = report.topology.is_by_pod ? Misalignment::pod : Misalignment::container;
    return report.topology.is_sound ? by_scope : Misalignment::report;
  }

  /// Brings the pod's survey up to date. False if there is nothing to align.
  bool survey(const Cycle& cycle) {
    const ClusterState& cluster = cycle.cluster;
    if (cluster.zone_reports().empty()) {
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
    const ZoneReport* report = report_of(cluster, node);
    if (report == nullptr) {
      return;
    }
    Ledger& ledger = ledgers_[index(node)];
    if (std::exchange(ledger.revision, cluster.revision(node)) != cluster.revision(node)) {
      ledger.zones = numa::reckon(cluster, node, *report);
    }
    Zones after = ledger.zones;
    if (const Zones::Admission admission = after.admit(survey_->needs);
        admission.refused == nullptr && report->topology.is_sound) {
      survey_->scores[index(node)] = strategy_.score(after, survey_->needs, admission.masks);
    } else {
      survey_->refused[index(fault_of(*report))].insert(node);
    }
  }

  numa::Strategy strategy_;
  SlotCache<Shared<api::Containers>, Survey> surveys_{256};
  Survey* survey_ = nullptr;
  std::vector<Ledger> ledgers_;  ///< By node.
  Focus focus_;
};

}  // namespace

std::unique_ptr<Plugin> make_node_resource_topology(const api::Field& args) {
  // The last three are for the caches of scheduler-plugins. berth always reserves, and needs no resync.
  args.allow({"apiVersion", "kind", "scoringStrategy", "cacheResyncPeriodSeconds", "discardReservedNodes", "cache"});
  return std::make_unique<NodeResourceTopologyMatch>(numa::Strategy(args["scoringStrategy"]));
}

}  // namespace berth::plugins
