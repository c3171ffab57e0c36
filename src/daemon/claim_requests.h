#pragma once

#include "daemon/messages.h"

/// The requests by which a ChangeClaim is made. Each write carries the version that it was worked out from.
namespace berth {

/// The API server holds a driver's parameters immutable byte for byte, and only its protobuf keeps their spaces and
/// their order. So a write that must leave them alone is an addition to the claim in that form.
struct ClaimWrite {
  HttpRequest request;
  std::string addition;  ///< If not empty, the request's body is to come from with_addition().
};

HttpRequest get_claim(const PodReference& claim);
HttpRequest get_claim_as_protobuf(const PodReference& claim);
HttpRequest get_device_class(const std::string& name);

/// The next write, given the claim and its configured classes as the API server has just sent them. Nothing if the
/// claim is as it should be.
Result<std::optional<ClaimWrite>> next_write(const command::ChangeClaim& change, const std::string& claim,
                                             const std::vector<std::string>& classes);

/// Empty, which the API server refuses, if `protobuf` is not an object of its.
std::string with_addition(std::string_view protobuf, const std::string& addition);

}  // namespace berth
