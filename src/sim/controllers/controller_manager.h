#pragma once

#include <map>
#include <memory>
#include <ranges>
#include <vector>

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
  /// Holds back the controllers that come after hooks, and those of the hooks that come last. Call once all are added.
  void hold_for_hooks() {
    const bool has_first = has_unfinished_hook();
    for (const std::unique_ptr<Controller>& controller : controllers_) {
      if (const api::Hook hook = controller->workload().meta.hook;
          hook == api::Hook::after || (hook == api::Hook::none && has_first)) {
        controller->hold(true);
        (hook == api::Hook::after ? last_ : after_hooks_).push_back(controller.get());
      }
    }
  }
  /// Counts the hooks that come first and are bare pods, as they are applied and as they finish.
  void await_hook_pods(int change) { awaited_hook_pods_ += change; }
  /// As an autoscaler does, once the manifest has had its effect.
  void scale_later(Controller& controller, std::int64_t replicas) { scalings_.emplace_back(&controller, replicas); }
  [[nodiscard]] bool has_held() const { return !after_hooks_.empty() || !scalings_.empty() || !last_.empty(); }
  /// Lets the next of all those go, unless a hook before them has not finished. Says whether there were any.
  bool release_next() {
    if (!has_held() || has_unfinished_hook()) {
      return false;
    }
    if (after_hooks_.empty() && !scalings_.empty()) {
      for (const auto& [controller, replicas] : std::exchange(scalings_, {})) {
        controller->scale(replicas);
      }
      return true;
    }
    for (Controller* controller : std::exchange(after_hooks_.empty() ? last_ : after_hooks_, {})) {
      controller->hold(false);
      stirred_.push_back(controller);
    }
    return true;
  }
  /// Has each part of a custom resource wait for the awaited parts of earlier stages, and promotes a blue-green update
  /// once all its parts are up. Says whether that has let any go on.
  bool advance_parts();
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
  [[nodiscard]] bool has_unfinished_hook() const {
    return awaited_hook_pods_ > 0 || std::ranges::any_of(controllers_, [](const std::unique_ptr<Controller>& one) {
             return one->is_hook() && one->workload().meta.hook == api::Hook::before && one->workload().replicas > 0;
           });
  }

  std::vector<std::unique_ptr<Controller>> controllers_;
  std::vector<Controller*> owners_;  ///< By pod.
  std::vector<Controller*> stirred_;
  std::vector<Controller*> after_hooks_;
  std::vector<std::pair<Controller*, std::int64_t>> scalings_;
  std::vector<Controller*> last_;
  int awaited_hook_pods_ = 0;
  std::map<WorkloadName, Controller*> by_workload_;
  std::map<std::string, std::map<WorkloadName, Controller*>> refused_;  ///< By namespace.
};

}  // namespace berth
