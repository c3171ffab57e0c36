#include "kube/storage_requests.h"

#include <fmt/core.h>

#include "kube/json_text.h"

namespace berth {
namespace {

HttpRequest patch(std::string path, const Json& change) {
  return {.method = "PATCH",
          .path = std::move(path),
          .headers = {"Content-Type: application/merge-patch+json"},
          .body = text_of(change)};
}

Json metadata(const std::string& version, std::string_view annotation, std::string_view value) {
  return {{"resourceVersion", version}, {"annotations", {{annotation, value}}}};
}

}  // namespace

HttpRequest reserve_volume(const api::PersistentVolume& volume, const api::Claim& claim) {
  const Json reference{
      {"apiVersion", "v1"},      {"kind", "PersistentVolumeClaim"}, {"namespace", claim.meta.namespace_name},
      {"name", claim.meta.name}, {"uid", claim.meta.uid},           {"resourceVersion", claim.version}};
  return patch("/api/v1/persistentvolumes/" + url_escape(volume.meta.name),
               {{"metadata", metadata(volume.version, "pv.kubernetes.io/bound-by-controller", "yes")},
                {"spec", {{"claimRef", reference}}}});
}

HttpRequest select_node(const api::Claim& claim, const std::string& node) {
  return patch(fmt::format("/api/v1/namespaces/{}/persistentvolumeclaims/{}", url_escape(claim.meta.namespace_name),
                           url_escape(claim.meta.name)),
               {{"metadata", metadata(claim.version, api::selected_node_annotation, node)}});
}

}  // namespace berth
