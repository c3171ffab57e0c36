#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "api/request.h"
#include "base/error.h"
#include "base/instant.h"
#include "base/interface.h"
#include "framework/cluster_event.h"

/// How plugins, which do no I/O, have their own writes made between a decision and its binding.
namespace berth {

/// An exchange with the API server, as a state machine. `serve` runs it on its I/O thread, so it holds only copies.
class ApiCall : public Interface {
 public:
  struct Step {
    std::optional<HttpRequest> request;  ///< Nothing once the call has ended.
    std::optional<unsigned> failures;    ///< If given, the request waits as one does that has failed this often.
  };

  struct Outcome {
    std::string version;  ///< Of the object, when it was last read or written.
    std::string failure;
  };

  /// Calls with the same key are made one after another.
  explicit ApiCall(std::string object_key) : key(std::move(object_key)) {}

  virtual Step start() = 0;
  virtual Step resume(const HttpResponse& response) = 0;

  const std::string key;
  Outcome outcome;
};

/// What a plugin may ask of `serve`, on the thread that owns the state.
class BindingHandle : public Interface {
 public:
  using Ended = std::function<void(const ApiCall::Outcome&)>;

  /// `ended` is called later, whatever has become of the pod. Without it, a failure is logged.
  virtual void call(std::shared_ptr<ApiCall> call, Ended ended) = 0;
  /// Merges `status`, which is JSON, into the status of a pod that has yet to be bound. `ended` is as above.
  virtual void patch_status(const ObjectReference& pod, std::string status, Ended ended) = 0;
  /// For a change that the plugin itself has made to the state.
  virtual void notify(const ClusterEvent& event) = 0;
  [[nodiscard]] virtual Instant now() const = 0;
};

/// What must succeed before one pod is bound. The state assumes its outcome already, so a simulation skips it.
class PreBindWork : public Interface {
 public:
  virtual void start(BindingHandle& handle) = 0;
  /// Whether it is done. It is asked when a call has ended, when an object other than a pod has changed, and at its
  /// deadline. After an error the pod is taken off its node.
  virtual Result<bool> poll(Instant now) = 0;
  [[nodiscard]] virtual Instant deadline() const { return Instant::max(); }
  /// The pod no longer waits, although the work is not done.
  virtual void stop(BindingHandle& /*handle*/) {}
};

/// Takes back from a claim what keeps its pod from a node, so that the pod can be tried again.
class ClaimRelease : public Interface {
 public:
  explicit ClaimRelease(std::string claim_key) : claim(std::move(claim_key)) {}

  virtual void send(BindingHandle& handle) const = 0;
  /// Makes the change in a simulated cluster's state, and says what has changed.
  [[nodiscard]] virtual ClusterEvent simulate() const = 0;

  const std::string claim;
};

}  // namespace berth
