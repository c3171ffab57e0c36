#pragma once

#include "admission/apply_policy.h"
#include "admission/trust_guard.h"
#include "net/http_server.h"
#include "webhook/watched_book.h"

namespace berth::webhook {

/// Answers the API server's AdmissionReviews, from several threads at once.
class Reviewer {
 public:
  enum class Phase : std::uint8_t { mutating, validating };

  /// `on_verdict` is told "allowed", "changed" or "refused" for each.
  /// Given the `scheduler_names` that berth serves, it steers other schedulers' pods by node affinity.
  Reviewer(WatchedBook& book, TrustGuard::Mode trust, std::vector<std::string> scheduler_names,
           std::function<void(std::string_view)> on_verdict)
      : book_(book), scheduler_names_(std::move(scheduler_names)), on_verdict_(std::move(on_verdict)), guard_(trust) {}

  Reply review(std::string_view body, Phase phase);

 private:
  struct Request;
  struct Consent;

  Result<Consent> decide(Request& request, Phase phase);
  Result<Consent> admit(Request& request, Phase phase);
  Result<> steer(Ruling& ruling, const Images& images, const PolicyBook& book);
  Result<> check_update(Request& request);
  Result<> check_binding(Request& request);
  /// Has `check` look at the book, with whatever the watches may not yet know of the pod's commits and of the node.
  Result<> consult(const api::Pod* pod, const std::string& node,
                   const std::function<Result<>(const PolicyBook&)>& check);

  WatchedBook& book_;
  std::vector<std::string> scheduler_names_;
  std::function<void(std::string_view)> on_verdict_;
  TrustGuard guard_;  ///< For use while the book is consulted, which is one thread at a time.
};

}  // namespace berth::webhook
