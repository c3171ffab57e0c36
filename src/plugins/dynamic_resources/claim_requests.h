#pragma once

#include "api/request.h"
#include "base/error.h"
#include "plugins/dynamic_resources/devices.h"

/// The requests by which a ClaimChange is made. Each write carries the version that it was worked out from.
namespace berth {

/// A write to a resource claim, on behalf of a pod.
struct ClaimChange {
  enum class Action : std::uint8_t {
    reserve,    ///< It is given the allocation, unless it has that already.
    unreserve,  ///< It keeps its allocation.
    free,       ///< Unless it is reserved for another.
    remove,
  };

  Action action;
  ObjectReference pod;
  ObjectReference claim;  ///< It has no uid while it is being made. The pod must then be its owner.
  api::Allocation allocation;
  std::vector<std::string> configured_classes;  ///< Those of its classes that have a configuration to pass on.
  Shared<api::DeviceClaim> to_create;           ///< If set, the claim is made first, for the pod's extended resources.
  bool is_timed = false;                        ///< Its allocation says when it was made.
  std::string_view api_version = "resource.k8s.io/v1";
};

/// The API server holds a driver's parameters immutable byte for byte, and only its protobuf keeps their spaces and
/// their order. So a write that must leave them alone is an addition to the claim in that form.
struct ClaimWrite {
  HttpRequest request;
  std::string addition;  ///< If not empty, the request's body is to come from with_addition().
};

HttpRequest get_claim(const ClaimChange& change);
HttpRequest get_claim_as_protobuf(const ClaimChange& change);
HttpRequest get_device_class(const ClaimChange& change, const std::string& name);
HttpRequest create_claim(const ClaimChange& change);

/// The next write, given the claim and its configured classes as the API server has just sent them. Nothing if the
/// claim is as it should be.
Result<std::optional<ClaimWrite>> next_write(const ClaimChange& change, const std::string& claim,
                                             const std::vector<std::string>& classes);

/// Empty, which the API server refuses, if `protobuf` is not an object of its.
std::string with_addition(std::string_view protobuf, const std::string& addition);

}  // namespace berth
