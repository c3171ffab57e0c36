#pragma once

#include <map>
#include <string>

#include "api/manifest.h"
#include "api/pool.h"
#include "api/request.h"
#include "io/kube/kubeconfig.h"

namespace berth {

/// Has the API server admit one pod of each applied workload, with all its webhooks. Nothing is stored.
class DryRunner {
 public:
  void observe(const api::ObservedObject& observed);
  /// Fills in the input's dry_runs. Where the answer tells nothing, as for a namespace that is yet to be made, it
  /// adds a warning instead.
  Result<> ask(const ClusterAccess& access, api::Pool& pool, api::Input& input) const;

 private:
  std::map<std::string, HttpRequest> requests_;  ///< By the names that Input::dry_runs has.
};

}  // namespace berth
