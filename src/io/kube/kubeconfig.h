#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "io/http/http_client.h"
#include "io/kube/exec_plugin.h"

namespace berth {

/// Where a cluster is and who we are to it. It holds secrets, and must not be logged.
struct ClusterAccess {
  Endpoint endpoint;
  CertificateSource certificate_source;  ///< Reads the endpoint's certificates again. Empty if they cannot change.
  std::string token;
  std::string token_file;
  std::optional<ExecPlugin> exec;
  std::string namespace_name;
  std::string context;  ///< Empty inside a pod.
};

struct ClusterChoice {
  std::string kubeconfig;
  std::string context;
};

/// As kubectl does: the named file, or else the files in $KUBECONFIG merged, or else ~/.kube/config, or else the
/// service account of the pod that this runs in.
Result<ClusterAccess> find_cluster(const ClusterChoice& choice);

}  // namespace berth
