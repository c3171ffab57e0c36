#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/string_map.h"
#include "framework/filter_results.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

constexpr std::string_view rejection_event = "KubeletRejection";

/// Which kubelets have lately rejected a pod of which workloads.
class Rejections final : public StateExtension {
 public:
  struct Backoff {
    api::Time length = 0;
    api::Time until = 0;
    bool is_on = false;
  };
  using ByNode = std::map<std::string, Backoff>;

  explicit Rejections(ClusterState& cluster) : cluster_(cluster) {}

  [[nodiscard]] const ByNode* of(const api::Pod& pod) const {
    return backoffs_.empty() ? nullptr : find_in(backoffs_, workload_of(pod));
  }

  bool store(const api::CustomObject& /*object*/, bool /*exists*/) override { return false; }

  // Replicas that were bound together are rejected together, and count as one rejection.
  void pod_rejected(const api::Pod& pod) override {
    constexpr api::Time shortest = 10;
    if (Backoff& backoff = backoffs_[workload_of(pod)][pod.node_name]; !backoff.is_on) {
      backoff.length = std::clamp(2 * backoff.length, shortest, longest);
      backoff.until = now() + backoff.length;
      backoff.is_on = true;
    }
  }

  std::string_view expire() override {
    bool has_ended = false;
    for (auto& [workload, nodes] : backoffs_) {
      for (auto& [node, backoff] : nodes) {
        has_ended = (std::exchange(backoff.is_on, now() < backoff.until) && !backoff.is_on) || has_ended;
      }
      std::erase_if(nodes, [this](const auto& entry) { return now() > entry.second.until + (2 * longest); });
    }
    std::erase_if(backoffs_, [](const auto& entry) { return entry.second.empty(); });
    return has_ended ? rejection_event : "";
  }

 private:
  /// As for a container that keeps crashing.
  static constexpr api::Time longest = 300;

  /// A pod with no controller stands for any that is made again under its name.
  static std::string workload_of(const api::Pod& pod) {
    const api::Owner& owner = *pod.meta.owner;
    return owner.name.empty() ? pod.meta.key()
                              : fmt::format("{}/{}/{}", pod.meta.namespace_name, owner.kind_name, owner.name);
  }

  [[nodiscard]] api::Time now() const { return cluster_.time().value_or(0); }

  const ClusterState& cluster_;
  std::map<std::string, ByNode> backoffs_;
};

class KubeletRejectionBackoff final : public FilterPlugin, public EnqueueExtensions {
 public:
  explicit KubeletRejectionBackoff(const Rejections& rejections) : rejections_(rejections) {}

  void filter(const CycleState& cycle, FilterResults& results) override {
    const Rejections::ByNode* backoffs = rejections_.of(cycle.pod.object);
    if (backoffs == nullptr) {
      return;
    }
    NodeSet& passing = results.add({});
    for (const auto& [name, backoff] : *backoffs) {
      if (const std::optional<NodeId> node = cycle.cluster.nodes().find(name); node && backoff.is_on) {
        passing.erase(*node);
      }
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t /*tag*/) const override {
    return "node(s) had a kubelet that lately rejected a pod of this workload";
  }

  [[nodiscard]] std::string detail(const CycleState& /*cycle*/, std::size_t /*tag*/, NodeId /*node*/) const override {
    return "the Failed pod's status says why";
  }

  [[nodiscard]] EventSet events_to_register() const override { return {{.kind = rejection_event}}; }

 private:
  const Rejections& rejections_;
};

std::unique_ptr<Plugin> make_kubelet_rejection_backoff(const api::Field& args, const Handle& handle) {
  args.allow({"apiVersion", "kind"});
  return std::make_unique<KubeletRejectionBackoff>(handle.cluster.extend<Rejections>());
}

}  // namespace

/// Keeps a workload off a node for a while after that node's kubelet has rejected one of its pods. Otherwise its
/// controller and the scheduler make Failed pods as fast as they can.
Registration kubelet_rejection_backoff_plugin() {
  return {.name = "KubeletRejectionBackoff",
          .points = {Point::filter},
          .make = make_kubelet_rejection_backoff,
          .origin = Origin::opt_in};
}

}  // namespace berth::plugins
