#pragma once

#include "admission/policy_book.h"
#include "api/field.h"
#include "trust/judge.h"

namespace berth::webhook {

/// The images of a pod's containers of all three kinds, and of its volumes, by name.
using Images = std::map<std::string, std::string>;
Images images_of(const api::Field& pod);

/// Keeps images off the nodes of tiers above their own, whoever chose the node.
class TrustGuard {
 public:
  /// A node that is not known counts as the most trusted, which it may turn out to be.
  Result<> check_arrival(const Images& images, const std::string& node, const PolicyBook& book);
  /// Only the images that change are judged, so that a pod whose grade has expired can still be labelled or deleted.
  Result<> check_change(const Images& before, const Images& after, const std::string& node, const PolicyBook& book);

 private:
  trust::Verdict worst_of(const Images& images, const PolicyBook& book);

  trust::Judge judge_;
};

}  // namespace berth::webhook
