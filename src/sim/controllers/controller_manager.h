#pragma once

#include <memory>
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
    return *controllers_.emplace_back(std::move(controller));
  }
  [[nodiscard]] const std::vector<std::unique_ptr<Controller>>& all() const { return controllers_; }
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
  /// Lets the controllers of those pods react.
  void reconcile() {
    for (Controller* controller : stirred_) {
      controller->reconcile();
    }
    stirred_.clear();
  }

 private:
  std::vector<std::unique_ptr<Controller>> controllers_;
  std::vector<Controller*> owners_;  ///< By pod.
  std::vector<Controller*> stirred_;
};

}  // namespace berth
