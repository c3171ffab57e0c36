#include "api/decode/kinds.h"
#include "api/manifest.h"
#include "api/pod_json.h"
#include "cli/command.h"
#include "cli/manifests.h"
#include "cli/terminal.h"
#include "expr/syntax.h"
#include "io/files/compose_input.h"
#include "io/files/documents.h"
#include "sim/admission/admission.h"
#include "sim/admission/apply_policy.h"
#include "sim/admission/hints.h"

namespace berth::cli {
namespace {

using Json = nlohmann::json;

/// Scheduling annotations become the fields that they stand for, so that they count on any cluster.
Result<> lower_annotations(const api::Workload& workload, Json& pod_template) {
  const api::Pod pod{.meta = {.namespace_name = "default", .labels = workload.pod.labels}, .spec = workload.pod.spec};
  const Result<PolicyResult> policy_result = apply_policy(pod, PolicyCache(), true);
  BERTH_TRY(policy_result);
  nlohmann::ordered_json changed = pod_template;
  write_changes(pod, policy_result->pod, changed);
  pod_template = changed;
  pod_template["spec"].erase("priority");  // The API server looks these up.
  pod_template["spec"].erase("preemptionPolicy");
  Json& metadata = pod_template["metadata"];
  Json annotations = metadata.value("annotations", Json::object());
  for (const std::string_view key : api::hint_annotations) {
    annotations.erase(std::string(key));
  }
  metadata.erase("annotations");
  if (!annotations.empty()) {
    metadata["annotations"] = std::move(annotations);
  }
  return {};
}

class Conversion {
 public:
  explicit Conversion(std::string namespace_name) : namespace_name_(std::move(namespace_name)) {}

  Result<> add_file(const std::string& path) {
    const Result<api::Document> document = read_document(path);
    BERTH_TRY(document);
    const auto source = std::make_shared<const std::string>(path == "-" ? "<stdin>" : path);
    if (api::DecodeContext reading{.document = *document}; !compose::is_project(reading.object())) {
      return fail("{}: expected a Compose file, with services", *source);
    }
    Result<compose::Translation> translation =
        translate_docker(*document, 0, *source, warnings_, compose::Purpose::deploy);
    BERTH_TRY(translation);
    std::filesystem::path other = path;
    other.replace_extension(".override" + other.extension().string());
    if (std::error_code unknown; std::filesystem::exists(other, unknown)) {
      warnings_.push_back(
          fmt::format("{}: is not read; to merge it, convert the output of docker compose config --no-interpolate",
                      other.string()));
    }
    for (const api::FieldError& dropped : translation->dropped) {
      warnings_.push_back(api::locate({.source = source}, "", "", dropped));
    }
    for (compose::Translation::Made& made : translation->manifests) {
      BERTH_TRY(add(made, {.source = source, .line = made.line}));
    }
    return {};
  }

  [[nodiscard]] const std::vector<Json>& manifests() const { return manifests_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  /// As plan would.
  Result<> check(const api::Workload& workload, api::Origin origin) {
    const auto refuse = [&](const api::FieldError& why) {
      return fail("{}", api::locate(origin, "service", workload.meta.name, why));
    };
    origin.is_compose = true;
    api::Pod pod{.meta = workload.meta, .spec = workload.pod.spec};
    std::vector<api::FieldError> unused;
    if (const Admission::Outcome admitted = Admission(pool_).admit(pod, origin, unused); !admitted) {
      return refuse(admitted.error());
    }
    for (const std::string& source : {pod.spec->directives->require, pod.spec->directives->prefer}) {
      if (const auto tree = expr::parse(source); !source.empty() && !tree) {
        return refuse({.field = "dtcl", .cause = tree.error().locate(source)});
      }
    }
    return {};
  }

  Result<> add(compose::Translation::Made& made, const api::Origin& origin) {
    Json& manifest = made.manifest;
    const std::string kind = manifest["kind"];
    const std::string name = manifest["metadata"]["name"];
    const auto refuse = [&](const api::FieldError& why) { return fail("{}", api::locate(origin, kind, name, why)); };
    if (!namespace_name_.empty()) {
      manifest["metadata"]["namespace"] = namespace_name_;
    }
    if (!names_.emplace(kind, name).second) {
      return refuse({.cause = "is in an earlier file too; merge the files with docker compose config"});
    }
    const api::Kind* known = api::core_kinds().find(kind);
    if (known == nullptr) {
      manifests_.push_back(std::move(manifest));
      return {};
    }
    const api::Document document = document_of(made);
    api::DecodeContext reading{.document = document, .validation = api::FieldValidation::applied};
    const api::Object object = api::decode(reading.object(), *known, "default", pool_);
    if (reading.error) {
      return refuse(*reading.error);
    }
    if (const auto* workload = std::get_if<api::Workload>(&object)) {
      BERTH_TRY(check(*workload, origin));
      Json& pod = manifest["spec"]["template"];
      if (const Result<> lowered = lower_annotations(*workload, pod); !lowered) {
        return refuse({.cause = lowered.error().message});
      }
      if (pod["spec"].contains("priorityClassName") && names_.emplace("PriorityClass", "").second) {
        manifests_.insert(manifests_.begin(), Json{{"apiVersion", "scheduling.k8s.io/v1"},
                                                   {"kind", "PriorityClass"},
                                                   {"metadata", {{"name", usual_high_class.meta.name}}},
                                                   {"value", usual_high_class.value}});
      }
    }
    manifests_.push_back(std::move(manifest));
    return {};
  }

  std::string namespace_name_;
  api::Pool pool_;
  std::set<std::pair<std::string, std::string>> names_;
  std::vector<Json> manifests_;
  std::vector<std::string> warnings_;
};

}  // namespace

Result<Outcome> convert(const OfflineOptions& options) {
  if (options.sources.empty()) {
    return fail("there is no input; give -f with a Compose file, or -");
  }
  Conversion conversion(options.namespace_name);
  Result<> outcome;
  for (auto source = options.sources.begin(); outcome && source != options.sources.end(); ++source) {
    outcome = conversion.add_file(source->path);
  }
  print_warnings(conversion.warnings(), true);
  BERTH_TRY(outcome);
  BERTH_TRY(print_manifests(conversion.manifests(), options.output));
  return Outcome::fine;
}

}  // namespace berth::cli
