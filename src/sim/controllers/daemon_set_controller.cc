#include <algorithm>
#include <deque>
#include <map>

#include "sim/controllers/controller.h"
#include "sim/controllers/displacement.h"

namespace berth {
namespace {

/// The controller lets its pods onto nodes that are in trouble or cordoned.
api::Tolerations with_daemon_tolerations(const api::PodSpec& spec) {
  api::Tolerations tolerations = *spec.tolerations;
  const auto add = [&](std::string_view key, api::Effect effect) {
    tolerations.push_back({.key = std::string(key), .effect = effect});
  };
  add(api::not_ready_taint, api::Effect::no_execute);
  add(api::unreachable_taint, api::Effect::no_execute);
  add(api::unschedulable_taint, api::Effect::no_schedule);
  add("node.kubernetes.io/disk-pressure", api::Effect::no_schedule);
  add("node.kubernetes.io/memory-pressure", api::Effect::no_schedule);
  add("node.kubernetes.io/pid-pressure", api::Effect::no_schedule);
  if (spec.containers->host_network) {
    add("node.kubernetes.io/network-unavailable", api::Effect::no_schedule);
  }
  return tolerations;
}

class DaemonSetController final : public Controller {
 public:
  using Controller::Controller;

  void act() override {
    while (!missing_.empty() && make(missing_.front())) {
      missing_.pop_front();
    }
    // With a surge, the old pod goes once its replacement is placed.
    std::erase_if(surging_, [&](const auto& pair) {
      const bool replaced = current().ready.contains(pair.first);
      if (replaced && old().contains(pair.second)) {
        destroy(pair.second);
      }
      return replaced;
    });
    const std::int64_t surge = workload().max_surge.rounded_up(wanted_);
    const std::int64_t at_once =
        surge > 0 ? surge : std::max<std::int64_t>(1, workload().max_unavailable.rounded_up(wanted_));
    // It goes no further while it fails to make a pod.
    const bool is_failing = !missing_.empty();
    while (!outdated_.empty() && !is_failing &&
           (surge > 0 ? std::ssize(surging_) : std::ssize(current().unready) + std::ssize(missing_)) < at_once) {
      const auto [node, pod] = *outdated_.begin();
      if (surge == 0 && old().contains(pod)) {
        destroy(pod);
      }
      const std::optional<PodId> replacement = make(node);
      if (surge > 0 && !replacement) {
        return;
      }
      outdated_.erase(node);
      if (!replacement) {
        missing_.push_back(node);
      } else if (surge > 0) {
        surging_[*replacement] = pod;
      }
    }
  }

  [[nodiscard]] std::size_t unmade() const override { return outdated_.size() + missing_.size(); }

 private:
  void start() override {
    const api::Workload& spec = workload();
    const ClusterState& state = client().state();
    api::Pod pod = draft({{std::string(revision_hash_label), revision(revision_hash_label)}},
                         api::owner_reference(spec.kind, spec.meta.name));
    api::PodSpec tolerant = *pod.spec;
    tolerant.tolerations = client().pool().tolerations(with_daemon_tolerations(tolerant));

    NodeSet selected = state.matcher().match(tolerant.node_rules).allowed;
    if (!pod.node_name.empty()) {
      selected &= state.matcher().select(only_on(pod.node_name));
    }
    NodeSet uncovered = selected & state.matcher().match(tolerant.tolerations).allowed;
    wanted_ = static_cast<std::int64_t>(uncovered.count());
    pod.spec = client().pool().specs(std::move(tolerant));
    daemon_ = admitted(std::move(pod));

    for (const PodId existing : pods()) {
      const auto node = node_of_daemon(state, existing);
      const bool is_outdated = old().contains(existing) && spec.strategy == api::UpdateStrategy::rolling;
      if (!node || !state.nodes().present().contains(*node)) {
        continue;
      }
      // An outdated pod that serves nobody is replaced at once.
      if (!selected.contains(*node) || (is_outdated && old().unready.contains(existing))) {
        destroy(existing);
      } else if (uncovered.contains(*node)) {
        uncovered.erase(*node);
        if (is_outdated) {
          outdated_[*node] = existing;
        }
      }
    }
    for (const NodeId node : uncovered) {
      missing_.push_back(node);
    }
  }

  std::optional<PodId> make(NodeId node) {
    const std::string& node_name = client().state().nodes().name(node);
    api::Pod pod = daemon_;
    api::PodSpec spec = *pod.spec;
    api::NodeRules rules = *spec.node_rules;
    rules.required = {only_on(node_name)};
    spec.node_rules = client().pool().node_rules(std::move(rules));
    pod.spec = client().pool().specs(std::move(spec));
    return create(std::move(pod), free_name(workload().meta.name + "-" + node_name));
  }

  api::Pod daemon_;
  std::int64_t wanted_ = 0;
  std::deque<NodeId> missing_;
  std::map<NodeId, PodId> outdated_;
  std::map<PodId, PodId> surging_;  ///< From each replacement to the pod that it replaces.
};

}  // namespace

std::unique_ptr<Controller> make_daemon_set_controller(ControllerClient& client, api::Workload workload,
                                                       api::Origin origin, std::uint64_t position) {
  return std::make_unique<DaemonSetController>(client, std::move(workload), std::move(origin), position);
}

}  // namespace berth
