#include "io/kube/requests/surge.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "api/decode/pod.h"
#include "io/kube/requests/list_fields.h"
#include "io/kube/requests/network_policies.h"
#include "io/kube/requests/pod_requests.h"
#include "io/kube/requests/released_pods.h"

namespace berth {
namespace {

/// A Deployment and its pods at one moment.
struct DeploymentReading {
  std::string uid;  ///< Empty if it is gone.
  std::string revision;
  std::int64_t replicas = 0;
  std::chrono::seconds min_ready{};
  std::string replica_failure;
  std::vector<ReplicaPod> pods;

  [[nodiscard]] const ReplicaPod* find(const std::string& pod_uid) const {
    const auto found = std::ranges::find_if(pods, [&](const ReplicaPod& pod) { return pod.reference.uid == pod_uid; });
    return found != pods.end() ? &*found : nullptr;
  }
};

Result<DeploymentReading> read_deployment(ApiClient& client, const SurgeRequest& request) {
  DeploymentReading reading;
  const std::string& namespace_name = request.pod.namespace_name;
  const auto take = [&](const api::Field& deployment) {
    reading = {.uid = deployment["metadata"]["uid"].string(),
               .revision = deployment["metadata"]["annotations"]["deployment.kubernetes.io/revision"].string(),
               .replicas = deployment["spec"]["replicas"].int32(0).value_or(1),
               .min_ready = std::chrono::seconds(deployment["spec"]["minReadySeconds"].int32(0).value_or(0)),
               .replica_failure = api::condition(deployment["status"], "ReplicaFailure")["message"].string()};
  };
  BERTH_TRY(list_fields(client, "Deployment", only_named(namespace_name, request.deployment), take));
  auto pods = list_replica_pods(
      client, {.fields = "metadata.namespace=" + namespace_name, .labels = request.siblings.to_string()});
  BERTH_TRY(pods);
  reading.pods = std::move(*pods);
  return reading;
}

class SurgeMove {
 public:
  SurgeMove(ApiClient& client, const SurgeRequest& request, const Patience& limits, DeploymentReading before)
      : client_(client), request_(request), poller_(limits), before_(std::move(before)) {}

  Result<Replacement> run() {
    const ReplicaPod* old = before_.find(request_.pod.uid);
    if (old == nullptr || old->is_terminating || old->controller.empty() || old->template_hash.empty() ||
        before_.uid.empty()) {
      return Replacement{.refusal = "it has changed since the cluster was read"};
    }
    replica_set_ = old->controller;
    ready_before_ = std::ranges::count_if(before_.pods, [&](const ReplicaPod& pod) {
      return pod.controller == replica_set_ && pod.is_ready && !pod.is_terminating;
    });
    const HttpResponse response = client_.call(release_pod(*old, {.name = request_.deployment, .uid = before_.uid}));
    if (!response.ok() && !is_transient(response)) {
      return Replacement{.refusal = "cannot release it from its ReplicaSet: " + describe_failure(response),
                         .is_refusal_final = response.status != 409};
    }
    if (!response.ok()) {  // It may have taken effect.
      return undo("cannot release it from its ReplicaSet: " + describe_failure(response));
    }
    return follow();
  }

 private:
  /// Empty once there is nothing more to wait for. An error gives the move up.
  using Awaited = Result<std::string>;

  Result<Replacement> follow() {
    std::string awaited = "no replacement was made";
    while (!awaited.empty() && poller_.wait()) {
      const Result<DeploymentReading> now = read_deployment(client_, request_);
      const Awaited next = now ? advance(*now) : Awaited(now.error().message);
      if (!next) {
        return undo(next.error().message);
      }
      awaited = *next;
    }
    if (!awaited.empty()) {
      return undo(fmt::format("{} {}", poller_.ending(), awaited));
    }
    if (replacement_.was_undone) {
      if (const Result<Restoration> restored = restore_pod(client_, request_.pod); !restored) {
        return not_undone("its replacement went to " + replacement_.node, restored.error());
      }
    }
    return replacement_;
  }

  Awaited advance(const DeploymentReading& now) {
    const ReplicaPod* old = now.find(request_.pod.uid);
    const bool is_running = old != nullptr && !old->is_terminating;
    if (!is_running && is_evicted_) {
      return old != nullptr ? "it is still terminating" : "";
    }
    if (is_running && old->released_from.empty()) {
      return fail("someone else gave it back to its ReplicaSet");
    }
    if (now.uid != before_.uid || now.revision != before_.revision) {
      return fail("its Deployment {}", now.uid != before_.uid ? "was deleted" : "began a rollout");
    }
    Awaited awaited = await_replacement(now, is_running);
    if (!awaited || !awaited->empty() || replacement_.was_undone || !is_running) {
      return awaited;
    }
    return evict(*old);
  }

  // Only at the version that was read: had someone given the pod back since, the replacement might be going too.
  Awaited evict(const ReplicaPod& old) {
    const HttpResponse response = client_.call(evict_pod(old.reference, old.version));
    is_evicted_ = response.ok();
    if (response.ok()) {
      return "it is still terminating";
    }
    // A budget's status lags behind the replacement's becoming Ready.
    if (is_transient(response) || response.status == 409 || response.status == 404) {
      return "its eviction is refused: " + describe_failure(response);
    }
    return fail("cannot evict it: {}", describe_failure(response));
  }

  // An autoscaler may change the replicas meanwhile. There may then be several new pods, or none may be needed.
  Awaited await_replacement(const DeploymentReading& now, bool can_undo) {
    std::int64_t available = 0;
    const ReplicaPod* best = nullptr;
    for (const ReplicaPod& pod : now.pods) {
      if (pod.controller != replica_set_ || pod.is_terminating || pod.reference.uid == request_.pod.uid) {
        continue;
      }
      const bool is_new = before_.find(pod.reference.uid) == nullptr;
      if (is_new) {
        observe(pod, now.min_ready);
        best = best == nullptr || merit_of(pod) > merit_of(*best) ? &pod : best;
      }
      const bool is_available = is_new ? available_.contains(pod.reference.uid) : pod.is_ready;
      available += is_available ? 1 : 0;
    }
    const bool has_enough = available >= std::min(ready_before_, now.replicas);
    if (best == nullptr) {
      replacement_ = {};
      if (!has_enough && !now.replica_failure.empty()) {
        return fail("its replacement was refused: {}", now.replica_failure);
      }
      return has_enough ? "" : "no replacement was made";
    }
    replacement_ = {.pod = best->reference.key(), .node = best->node, .was_undone = can_undo && is_astray(*best)};
    return replacement_.was_undone ? "" : what_is_lacking(*best, has_enough);
  }

  [[nodiscard]] std::string what_is_lacking(const ReplicaPod& replacement, bool has_enough) const {
    const std::string& name = replacement.reference.name;
    if (replacement.node.empty()) {
      return fmt::format("its replacement {} is Pending", name);
    }
    if (!available_.contains(replacement.reference.uid)) {
      return fmt::format("its replacement {} on {} {}", name, replacement.node,
                         replacement.is_ready ? "has not been Ready for minReadySeconds" : "is not Ready");
    }
    return has_enough ? "" : "another pod of its Deployment is not Ready";
  }

  /// minReadySeconds is counted on this machine's clock, which may differ from the kubelet's.
  void observe(const ReplicaPod& pod, std::chrono::seconds min_ready) {
    const std::string& uid = pod.reference.uid;
    const Poller::Clock::time_point now = Poller::Clock::now();
    if (!pod.is_ready) {
      ready_since_.erase(uid);
      available_.erase(uid);
    } else if (now - ready_since_.try_emplace(uid, now).first->second >= min_ready) {
      available_.insert(uid);
    }
  }

  [[nodiscard]] bool is_astray(const ReplicaPod& pod) const {
    return !pod.node.empty() && !request_.is_planned(pod.node);
  }

  [[nodiscard]] std::array<bool, 3> merit_of(const ReplicaPod& pod) const {
    return {!is_astray(pod), available_.contains(pod.reference.uid), !pod.node.empty()};
  }

  std::unexpected<Error> undo(const std::string& cause) {
    if (is_evicted_) {
      return fail("its replacement is Ready and it was evicted, but {}", cause);
    }
    const Result<Restoration> restored = restore_pod(client_, request_.pod);
    if (!restored) {
      return not_undone(cause, restored.error());
    }
    if (*restored == Restoration::evicted) {
      return fail("{}; its ReplicaSet is gone, so it was evicted", cause);
    }
    return fail("{}{}", cause, *restored == Restoration::restored ? "; the move was undone" : "");
  }

  static std::unexpected<Error> not_undone(const std::string& cause, const Error& error) {
    return fail("{}; the move could not be undone ({}), so run berth rebalance --undo", cause, error.message);
  }

  ApiClient& client_;
  const SurgeRequest& request_;
  Poller poller_;
  DeploymentReading before_;
  std::string replica_set_;
  std::int64_t ready_before_ = 0;
  std::map<std::string, Poller::Clock::time_point> ready_since_;  ///< Of the new pods, by uid.
  std::set<std::string> available_;
  Replacement replacement_;
  bool is_evicted_ = false;
};

}  // namespace

Result<Replacement> surge_and_evict(ApiClient& client, const SurgeRequest& request, const Patience& patience) {
  api::Labels released = *request.meta.labels;
  released.erase(std::string(api::template_hash_label));
  if (const Result<std::string> policy = find_policy_that_tells_apart(client, request.meta, released);
      !policy || !policy->empty()) {
    return Replacement{.refusal = policy
                                      ? fmt::format("the NetworkPolicy {} selects it by pod-template-hash", *policy)
                                      : "a NetworkPolicy may select it by pod-template-hash: " + policy.error().message,
                       .is_refusal_final = true};
  }
  Result<DeploymentReading> before = read_deployment(client, request);
  BERTH_TRY(before);
  return SurgeMove(client, request, patience, std::move(*before)).run();
}

}  // namespace berth
