// A filter that keeps pods off the nodes for which a Maintenance is announced, unless they belong to a Job.

#include "framework/filter_results.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

/// It has the name of its node.
struct Maintenance {
  static constexpr std::string_view kind = "Maintenance";

  api::Meta meta;
  std::string reason;
};

api::Object decode_maintenance(const api::Field& object, api::Meta meta, api::Pool& /*pool*/) {
  return Maintenance{.meta = std::move(meta), .reason = object["spec"]["reason"].required().string()};
}

constexpr std::array maintenance_kinds{api::Kind{.name = Maintenance::kind,
                                                 .api_version = "example.com/v1",
                                                 .resource = "maintenances",
                                                 .namespaced = false,
                                                 .decode_body = decode_maintenance,
                                                 .provider = api::Kind::Provider::definition}};

class Calendar final : public StateExtension {
 public:
  explicit Calendar(ClusterState& cluster) : journal_(cluster.journal()) {}

  // Says whether the change could help a pod that waits.
  bool store(const api::CustomObject& object, bool exists) override {
    const auto* maintenance = object.as<Maintenance>();
    if (maintenance != nullptr) {
      set(object.meta.name, exists ? std::optional(maintenance->reason) : std::nullopt);
    }
    return maintenance != nullptr;
  }

  std::map<std::string, std::string> reasons;  ///< By node.

 private:
  // Every change records its undo.
  void set(const std::string& node, std::optional<std::string> reason) {
    journal_.record([this, node, before = exchange_entry(reasons, node, std::move(reason))] { set(node, before); });
  }

  Journal& journal_;
};

class NodeMaintenance final : public FilterPlugin, public EnqueueExtensions {
 public:
  explicit NodeMaintenance(const Calendar& calendar) : calendar_(calendar) {}

  // All nodes at once: the test starts with every node, and loses those in the calendar.
  void filter(const CycleState& cycle, FilterResults& results) override {
    NodeSet& passing = results.add({});
    for (const auto& [name, reason] : calendar_.reasons) {
      if (const auto node = cycle.cluster.nodes().find(name);
          node && cycle.shape.owner->kind != api::WorkloadKind::job) {
        passing.erase(*node);
      }
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t /*tag*/) const override {
    return "node(s) were due for maintenance";
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t /*tag*/, NodeId node) const override {
    return calendar_.reasons.at(cycle.cluster.nodes().name(node));
  }

  [[nodiscard]] EventSet events_to_register() const override {
    return {{.kind = Maintenance::kind, .action = ActionType::remove}};
  }

 private:
  const Calendar& calendar_;
};

std::unique_ptr<Plugin> make_node_maintenance(const api::Field& args, const Handle& handle) {
  args.allow({"apiVersion", "kind"});
  return std::make_unique<NodeMaintenance>(handle.cluster.extend<Calendar>());
}

}  // namespace

Registration node_maintenance_plugin() {
  return {.name = "NodeMaintenance",
          .points = {Point::filter},
          .make = make_node_maintenance,
          .origin = Origin::opt_in,
          .kinds = maintenance_kinds};
}

}  // namespace berth::plugins
