#include "apps/agent/kubelet_config.h"

#include "api/decode/answer.h"
#include "io/files/documents.h"
#include "io/kube/api_client.h"

namespace berth::agent {
namespace {

KubeletConfig decode_kubelet_config(const api::Field& root) {
  const auto text_or = [&](std::string_view key, const char* usual) {
    return root[key].text().empty() ? usual : root[key].string();
  };
  return {.policy = text_or("topologyManagerPolicy", "none"),
          .scope = text_or("topologyManagerScope", "container"),
          .prefers_closest = root["topologyManagerPolicyOptions"]["prefer-closest-numa-nodes"].text() == "true"};
}

}  // namespace

Result<KubeletConfig> ask_kubelet_config(const std::string& url, ClusterAccess access) {
  access.endpoint = {.url = url, .tls = access.endpoint.tls, .is_local = true, .skip_verification = true};
  const HttpResponse response = ApiClient(access).call({.path = "/configz", .timeout = std::chrono::seconds(10)});
  Answer answer(response.body);
  KubeletConfig config = decode_kubelet_config(answer["kubeletconfig"].required());
  if (!response.ok() || !answer.is_sound()) {
    return fail("cannot read {}/configz: {}", url,
                response.ok() ? "it is not a kubelet's" : describe_failure(response));
  }
  return config;
}

Result<KubeletConfig> read_kubelet_config(const std::filesystem::path& path) {
  const Result<api::Document> document = read_document(path);
  BERTH_TRY(document);
  api::DecodeContext reading{.document = *document};
  if (reading.object()["kind"].text() != "KubeletConfiguration") {
    reading.object()["kind"].fail("expected KubeletConfiguration");
  }
  KubeletConfig config = decode_kubelet_config(reading.object());
  if (reading.error) {
    return fail("{}:{}: {}", path.string(), reading.error->line, reading.error->to_string());
  }
  return config;
}

}  // namespace berth::agent
