#pragma once

#include "api/kube_version.h"
#include "io/kube/api_client.h"

namespace berth {

/// The API server's version, or the one that it emulates. Nothing if it will not say. An error if it does not answer.
/// It runs the client's loop.
Result<std::optional<api::KubeVersion>> ask_version(ApiClient& client);

}  // namespace berth
