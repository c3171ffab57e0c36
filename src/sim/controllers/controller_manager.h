#pragma once

#include <memory>
#include <vector>

#include <map>
#include <ranges>
#include "sim/controllers/controller.h"

namespace berth {

/// The controllers that run, and which pod is whose.
class ControllerManager {
 public:
  /// The controller takes over these pods.
  Controller& add(std::unique_ptr<Controller> controller, const std::vector<PodId>& pods) {
    std::ranges::for_each(pods, [&](PodId pod) { assign(pod, controller.get()); });
    controller->adopt(pods);
    by_workload_[name_of(controller->workload())] = controller.get();
    return *controllers_.emplace_back(std::move(controller));
  }
  [[nodiscard]] const std::vector<std::unique_ptr<Controller>>& all() const { return controllers_; }
  /// Null if it has none that runs.
  [[nodiscard]] const Controller* of(const WorkloadName& workload) const {
    Controller* const* found = find_in(by_workload_, workload);
    return found != nullptr ? *found : nullptr;
  }
  /// Null for a pod that no running controller has.
  [[nodiscard]] Controller* owner_of(PodId pod) const {
    return index(pod) < owners_.size() ? owners_[index(pod)] : nullptr;
  }

  void assign(PodId pod, Controller* controller) {
    owners_.resize(std::max(owners_.size(), index(pod) + 1));
    owners_[index(pod)] = controller;
  }
  /// Call when a pod has been placed, has become ready, or has been taken off its node.
  void observe(PodId pod) {
    if (Controller* controller = owner_of(pod)) {
      controller->observe(pod);
      stirred_.push_back(controller);
    }
  }
  /// Call before a pod leaves the state. Its controller reacts unless it has deleted the pod itself.
  void forget(PodId pod, bool reacts) {
    if (Controller* controller = owner_of(pod)) {
      controller->forget(pod);
      assign(pod, nullptr);
      stirred_.insert(stirred_.end(), reacts ? 1 : 0, controller);
    }
  }
  void wait_for_quota(Controller& controller) {
    refused_[controller.workload().meta.namespace_name][name_of(controller.workload())] = &controller;
  }
  /// Call when a pod of this namespace has gone.
  void free_quota(const std::string& namespace_name) {
    if (const auto waiting = refused_.extract(namespace_name)) {
      std::ranges::copy(std::views::values(waiting.mapped()), std::back_inserter(stirred_));
    }
  }
  /// Lets the controllers of those pods react, and those that have waited.
  void reconcile() {
    while (!stirred_.empty()) {
      std::ranges::for_each(std::exchange(stirred_, {}), &Controller::reconcile);
    }
  }

 private:
  std::vector<std::unique_ptr<Controller>> controllers_;
  std::vector<Controller*> owners_;  ///< By pod.
  std::vector<Controller*> stirred_;
  std::map<WorkloadName, Controller*> by_workload_;
  std::map<std::string, std::map<WorkloadName, Controller*>> refused_;  ///< By namespace.
};

}  // namespace berth
