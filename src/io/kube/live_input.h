#pragma once

#include "api/decode/kinds.h"
#include "api/manifest.h"
#include "api/pool.h"
#include "io/kube/kubeconfig.h"
#include "io/kube/lister.h"

namespace berth {

/// Appends a cluster's objects to `input`, as present state, and notes its version. It only reads. The kinds that the
/// user may not list are among the input's `unlisted`. `authenticated` is called once no plugin can ask for a password.
Result<> read_cluster(const ClusterAccess& access, std::span<const api::Kind* const> kinds, api::Pool& pool,
                      api::Input& input, const std::function<void()>& authenticated = {});

/// That of every object which is read from a cluster.
api::Origin cluster_origin();

/// If its problem is only a field or a choice that berth does not know, has the input list that as not judged instead.
void set_aside_unknown(StoredObject& stored, const api::Kind& kind, api::Input& input);

}  // namespace berth
