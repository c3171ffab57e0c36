#pragma once

#include "apps/webhook/policy_informer.h"
#include "io/http/http_server.h"
#include "sim/admission/apply_policy.h"
#include "sim/admission/trust_guard.h"

namespace berth::webhook {

/// Answers the API server's AdmissionReviews, from several threads at once.
class Reviewer {
 public:
  enum class Phase : std::uint8_t { mutating, validating };

  /// `on_verdict` is told "allowed", "changed" or "refused" for each.
  /// Given the `scheduler_names` that berth serves, it steers other schedulers' pods by node affinity.
  Reviewer(PolicyInformer& cache, TrustGuard::Mode trust, std::vector<std::string> scheduler_names,
           std::function<void(std::string_view)> on_verdict)
      : cache_(cache),
        scheduler_names_(std::move(scheduler_names)),
        on_verdict_(std::move(on_verdict)),
        guard_(trust) {}

  Reply review(std::string_view body, Phase phase);

 private:
  struct Request;
  struct AdmissionResponse;

  Result<AdmissionResponse> decide(Request& request, Phase phase);
  Result<AdmissionResponse> admit(Request& request, Phase phase);
  Result<> steer(PolicyResult& policy_result, const Images& images, const PolicyCache& cache);
  /// For a pod that berth cannot read: it passes where no policy could have a say.
  Result<> refuse_if_concerned(const Request& request, const Error& unreadable);
  Result<> check_update(Request& request);
  Result<> check_binding(Request& request);
  /// Has `check` look at the cache, with whatever the watches may not yet know of the pod's commits and of the node.
  Result<> consult(const api::Pod* pod, const std::string& node,
                   const std::function<Result<>(const PolicyCache&)>& check);

  PolicyInformer& cache_;
  std::vector<std::string> scheduler_names_;
  std::function<void(std::string_view)> on_verdict_;
  TrustGuard guard_;  ///< For use while the cache is consulted, which is one thread at a time.
};

}  // namespace berth::webhook
