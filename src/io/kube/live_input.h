#pragma once

#include "api/decode/kinds.h"
#include "api/manifest.h"
#include "api/pool.h"
#include "io/kube/kubeconfig.h"

namespace berth {

/// Appends a cluster's objects to `input`, as present state, and notes its version. It only reads. The kinds that the
/// user may not list are among the input's `unlisted`. `authenticated` is called once no plugin can ask for a password.
Result<> read_cluster(const ClusterAccess& access, const api::KindRegistry& kinds, api::Pool& pool, api::Input& input,
                      const std::function<void()>& authenticated = {});

}  // namespace berth
