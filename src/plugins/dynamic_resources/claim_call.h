#pragma once

#include "framework/binding.h"
#include "plugins/dynamic_resources/claim_requests.h"

namespace berth {

/// Makes one ClaimChange. After any write that fails it reads the claim again, so that it never ends on a write whose
/// fate is unknown.
class ClaimCall final : public ApiCall {
 public:
  explicit ClaimCall(ClaimChange change) : ApiCall("ResourceClaim " + change.claim.key()), change_(std::move(change)) {}

  Step start() override { return read(); }
  Step resume(const HttpResponse& response) override;

 private:
  enum class Awaiting : std::uint8_t { device_class, claim, protobuf, write };

  Step read(std::optional<unsigned> failures = std::nullopt);
  Step not_found(const HttpResponse& response);
  Step write(const std::string& claim);
  Step after_write(const HttpResponse& response);
  Step end(std::string failure);

  ClaimChange change_;
  Awaiting awaiting_ = Awaiting::claim;
  std::vector<std::string> classes_;
  ClaimWrite next_;
  std::string last_failure_;
  std::size_t versions_tried_ = 0;
  unsigned failures_ = 0;
  bool gives_up_ = false;
};

}  // namespace berth
