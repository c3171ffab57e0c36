#include "report/snapshot.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "advice/lint/object_index.h"
#include "api/autoscaler.h"
#include "api/custom_workload.h"
#include "api/decode/document_json.h"
#include "api/decode/template_digest.h"
#include "report/footer.h"

namespace berth::report {

void Snapshot::observe(const api::ObservedObject& observed) {
  std::vector<bool> visited(observed.document.end(observed.root));
  api::DecodeContext reading{.document = observed.document, .root = observed.root, .visited = &visited};
  const api::Field object = reading.object();
  api::Meta meta = api::decode_meta(object, observed.kind, "", pool_);
  if (observed.object != nullptr) {
    std::ignore = observed.kind.decode(object, std::move(meta), pool_);
  } else {
    api::decode_autoscaler(object, observed.kind, std::move(meta));
  }
  object["metadata"]["annotations"][lint::ignore_annotation];
  if (!observed.kind.older_versions.empty()) {
    object["apiVersion"];  // Its fields may differ from one to the next.
  }

  Json item{{"apiVersion", observed.kind.api_version}, {"kind", observed.kind.name}};
  item.update(api::to_json(observed.document, observed.root, &visited));
  Json& metadata = item["metadata"];
  metadata["name"] = observed.meta.name;
  if (observed.kind.namespaced) {
    metadata["namespace"] = observed.meta.namespace_name;
  }
  if (observed.meta.uid.empty()) {
    metadata.erase("uid");
  }
  if (const auto* workload = std::get_if<api::Workload>(observed.object);
      workload != nullptr && workload->pod.digest.known_bits != 0) {
    // Each earlier revision's digest would tell a little more of a secret that they share.
    const bool is_retired = workload->kind == api::WorkloadKind::replica_set && workload->replicas == 0;
    metadata["annotations"][std::string(api::digest_annotation)] = is_retired ? "" : shortened(workload->pod.digest);
  }
  if (const auto* custom =
          observed.object != nullptr ? api::get_custom<api::CustomWorkload>(*observed.object) : nullptr) {
    std::vector<std::string> digests(custom->parts.size());
    std::ranges::transform(custom->parts, digests.begin(),
                           [](const api::Workload& part) { return shortened(part.pod.digest); });
    metadata["annotations"][std::string(api::digest_annotation)] = fmt::to_string(fmt::join(digests, ","));
  }
  if (metadata["annotations"].empty()) {
    metadata.erase("annotations");
  }
  append(compact(item));
}

void Snapshot::add(const api::InstanceType& type) { append(compact(api::to_json(type))); }

void Snapshot::append(const std::string& item) {
  items_ += items_.empty() ? "\n" : ",\n";
  items_ += item;
}

void Snapshot::write(std::ostream& out, const api::Input& input) const {
  out << R"({"apiVersion":"v1","kind":"List","items":[)" << items_ << "\n]";
  if (input.version.source > api::VersionChoice::Source::kubelet) {
    out << R"(,"kubeVersion":)" << compact(input.version.found.to_string());
  }
  out << (input.not_judged.empty() ? "" : R"(,"notJudged":)" + compact(describe(input.not_judged))) << "}\n";
}

}  // namespace berth::report
