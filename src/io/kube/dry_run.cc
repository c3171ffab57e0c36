#include "io/kube/dry_run.h"

#include <nlohmann/json.hpp>

#include "api/decode/document_json.h"
#include "api/decode/workload.h"
#include "base/text.h"
#include "io/kube/lister.h"

namespace berth {
namespace {

/// What is being applied with the workload, or the end of other pods, may lift these. berth plays most of them itself.
bool may_pass(const HttpResponse& response, const std::string& message) {
  static constexpr auto phrases = std::to_array<std::string_view>(
      {" quota: ", " usage per ", " ratio per ", "no PriorityClass with name", "not found", "already exists"});
  const bool is_denied = message.contains("denied the request") || message.contains("denied request");
  return !is_denied && (response.status == 404 ||
                        std::ranges::any_of(phrases, [&](std::string_view one) { return message.contains(one); }));
}

}  // namespace

void DryRunner::observe(const api::ObservedObject& observed) {
  const auto* workload = std::get_if<api::Workload>(observed.object);
  if (!observed.meta.uid.empty() || observed.meta.hook == api::Hook::never ||
      (workload == nullptr && std::get_if<api::Pod>(observed.object) == nullptr)) {
    return;
  }
  api::DecodeContext reading{.document = observed.document, .root = observed.root};
  nlohmann::ordered_json written =
      api::to_json(observed.document, api::pod_in(reading.object(), *observed.object).index());
  nlohmann::ordered_json pod{{"apiVersion", "v1"},
                             {"kind", "Pod"},
                             {"metadata",
                              {{"generateName", observed.meta.name + "-"},
                               {"labels", written["metadata"]["labels"]},
                               {"annotations", written["metadata"]["annotations"]}}},
                             {"spec", written["spec"]}};
  for (const auto& [name, unused] :
       workload != nullptr ? workload->claim_templates : decltype(workload->claim_templates)()) {
    nlohmann::ordered_json& volumes = pod["spec"]["volumes"];
    if (std::ranges::none_of(volumes,
                             [&](const auto& volume) { return volume.contains("name") && volume["name"] == name; })) {
      volumes.push_back({{"name", name}, {"persistentVolumeClaim", {{"claimName", name}}}});
    }
  }
  requests_[fmt::format("{}/{}/{}", observed.meta.namespace_name, lower_case(observed.kind.name), observed.meta.name)] =
      {.method = "POST",
       .path = fmt::format("/api/v1/namespaces/{}/pods?dryRun=All", url_escape(observed.meta.namespace_name)),
       .body = pod.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace)};
}

Result<> DryRunner::ask(const ClusterAccess& access, api::Pool& pool, api::Input& input) const {
  ApiClient client(access);
  BERTH_TRY(client.authenticate());
  Decoder decoder{.pool = pool};
  for (const auto& [name, request] : requests_) {
    const HttpResponse response = client.call(request);
    if (response.ok() && decoder.parser.parse(response.body, 1, decoder.document)) {
      input.dry_runs[name].stored = std::get<api::Pod>(decoder.decode(*api::core_kinds().find("Pod"), 0).object).spec;
      continue;
    }
    const std::string message = describe_failure(response);
    if (response.ok() || is_transient(response) || response.status == 401 ||
        message.contains("cannot create resource")) {
      return fail("--server-dry-run: cannot try a pod of {} at {}: {}", name, client.server(), message);
    }
    if (may_pass(response, message)) {
      input.warnings.push_back(fmt::format("the dry run of {} shows nothing of its webhooks: {}", name, message));
    } else {
      input.dry_runs[name].refusal = message;
    }
  }
  return {};
}

}  // namespace berth
