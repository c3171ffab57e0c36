#include "io/kube/server_version.h"

#include "api/decode/answer.h"
#include "io/kube/requests/pod_requests.h"

namespace berth {

Result<std::optional<api::KubeVersion>> ask_version(ApiClient& client) {
  const HttpResponse response = client.call({.path = "/version", .timeout = std::chrono::seconds(5)});
  if (response.status == 403 || response.status == 404 || response.status == 405) {
    return std::nullopt;
  }
  if (!response.ok()) {
    return fail("cannot read the version of {}: {}", client.server(), describe_failure(response));
  }
  Answer answer(response.body);
  const std::optional<api::KubeVersion> binary = api::KubeVersion::parse(answer["gitVersion"].text());
  const std::optional<api::KubeVersion> emulated = api::KubeVersion::parse("1." + answer["emulationMinor"].string());
  return binary && emulated && emulated->is_of_earlier_series_than(*binary) ? emulated : binary;
}

}  // namespace berth
