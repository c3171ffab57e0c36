#include "input/loader.h"

#include <algorithm>
#include <filesystem>

#include "api/autoscaler.h"
#include "api/decode.h"
#include "api/decode_workload.h"
#include "input/compose_input.h"
#include "input/foreign_kinds.h"

namespace berth {
namespace {

namespace fs = std::filesystem;
using api::Document;

Result<std::vector<std::string>> manifests_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); !error && entry != fs::recursive_directory_iterator();
       entry.increment(error)) {
    const fs::path extension = entry->path().extension();
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (std::error_code unknown;
               !entry->is_directory(unknown) && (extension == ".yaml" || extension == ".yml" || extension == ".json")) {
      paths.push_back(entry->path().string());
    }
  }
  if (error) {
    return fail("{}: {}", folder, error.message());
  }
  if (paths.empty()) {
    return fail("{}: the folder holds no .yaml, .yml or .json file", folder);
  }
  std::ranges::sort(paths);
  return paths;
}

/// Two objects run together read as one with each key twice, and the first would be lost. Keys that a merge has
/// brought in are from earlier lines than the object itself.
void check_for_missing_separator(const api::Field& object) {
  std::size_t kinds = 0;
  for (const api::Field member : object.members()) {
    if (member.key() == "kind" && member.line() >= object.line() && ++kinds > 1) {
      member.fail("is given twice; is a --- missing between two objects?");
    }
  }
}

/// A kustomization.yaml or a Chart.yaml, which a folder of manifests often holds.
void check_for_tool_file(const api::Field& object) {
  if (!object["kind"] && (object["resources"] || object["appVersion"] || object["dependencies"])) {
    object["kind"].fail(
        "is required; give berth what kubectl kustomize or helm template prints, and not their own files");
  }
}

/// Records where the pod or template in `object` refers to other objects.
void note_references(const api::Field& object, const api::Object& decoded, api::Origin& origin) {
  const api::Field spec = api::pod_in(object, decoded)["spec"];
  origin.priority_class_line = spec["priorityClassName"].line();
  origin.runtime_class_line = spec["runtimeClassName"].line();
}

}  // namespace

Result<> Loader::load(const std::string& path, Treatment treatment) {
  treatment_ = treatment;
  if (std::error_code unknown; path == "-" || !fs::is_directory(path, unknown)) {
    return load_file(path);
  }
  const auto paths = manifests_in(path);
  BERTH_TRY(paths);
  for (const std::string& file : *paths) {
    BERTH_TRY(load_file(file));
  }
  return {};
}

Result<> Loader::load_file(const std::string& path) {
  auto stream = ByteStream::open(path);
  BERTH_TRY(stream);
  source_ = std::make_shared<const std::string>(stream->name());
  bool is_empty = true;
  BERTH_TRY(read_documents(*stream, [&](const Document& document, Document::Index root, const ListHeader& list) {
    is_empty = false;
    return take(document, root, list);
  }));
  if (is_empty) {
    input_.warnings.push_back(*source_ + ": holds no objects");
  }
  return {};
}

Result<> Loader::take_items(const Document& document, Document::Index items, const ListHeader& list) {
  for (Document::Index item = items + 1; item < document.end(items); item = document.end(item)) {
    BERTH_TRY(take(document, item, list));
  }
  return {};
}

Result<> Loader::take_translated(const Document& document, Document::Index root) {
  Result<compose::Translation> translation = translate_docker(document, root, *source_, input_.warnings);
  BERTH_TRY(translation);
  for (auto& [manifest, line] : translation->manifests) {
    const std::string kind = manifest["kind"];
    const std::string name = manifest["metadata"]["name"];
    if (translated_.insert(fmt::format("{} {}", kind, name)).second) {
      continue;
    }
    if (kind != "Node") {
      return fail("{}:{}: the service {} is in an earlier file too; merge the files with docker compose config",
                  *source_, line, name);
    }
    // A node that leaves a swarm and joins it again is listed twice.
    const std::string distinct = fmt::format("{}.{}", name, generated_names_++);
    input_.warnings.push_back(
        fmt::format("{}:{}: another node has this hostname, so this one is called {}", *source_, line, distinct));
    manifest["metadata"]["name"] = distinct;
  }
  Result<> outcome;
  is_translating_ = true;
  for (auto made = translation->manifests.begin(); outcome && made != translation->manifests.end(); ++made) {
    outcome = take(document_of(*made), 0, {});
  }
  is_translating_ = false;
  return outcome;
}

api::Meta Loader::complete(api::Meta meta, const api::Field& object) {
  if (meta.name.empty()) {
    meta.name = fmt::format("{}{}", object["metadata"]["generateName"].text(), generated_names_++);
  }
  if (treatment_ == Treatment::applied) {
    meta.uid.clear();
  }
  return meta;
}

void Loader::keep(api::Reading& reading, const api::Kind& kind, const api::Origin& origin) {
  const api::Field object = reading.object();
  api::Meta meta = complete(api::decode_meta(object, kind, default_namespace_, pool_), object);
  api::Manifest manifest{.object = kind.decode_body(object, std::move(meta), pool_), .origin = origin};
  note_references(object, manifest.object, manifest.origin);
  input_.add(std::move(manifest), reading.document, reading.root, kind);
}

Result<> Loader::take(const Document& document, Document::Index root, const ListHeader& list) {
  api::Origin origin{.source = source_, .line = document.line(root), .is_compose = is_translating_};
  if (document.type(root) == Document::Type::array && root == 0) {
    return take_items(document, root, list);
  }
  if (document.type(root) != Document::Type::object) {
    return fail("{}:{}: expected a Kubernetes object, with apiVersion, kind and metadata", *source_, origin.line);
  }
  api::Reading reading{.document = document, .root = root};
  const api::Field object = reading.object();
  if (compose::is_project(object) || compose::is_swarm_node(object)) {
    return take_translated(document, root);
  }
  // The items of a PodList, as the API server sends it, do not repeat their kind.
  const bool inherits = !object["kind"] && list.kind.size() > std::string_view("List").size();
  if (!inherits) {
    check_for_tool_file(object);
  }
  const std::string_view kind =
      inherits ? std::string_view(list.kind).substr(0, list.kind.rfind("List")) : object["kind"].required().text();
  const std::string_view api_version = inherits ? list.api_version : object["apiVersion"].text();
  const std::string_view name = object["metadata"]["name"].scalar();

  if (treatment_ == Treatment::applied || object["metadata"]["uid"].text().empty()) {
    reading.scrutiny = api::Scrutiny::applied;
  }
  check_for_missing_separator(object);
  if (kind.ends_with("List") && !object["items"].items().empty()) {
    return take_items(document, object["items"].index(),
                      {.kind = std::string(kind), .api_version = std::string(api_version)});
  }
  if (api_version.starts_with("resource.k8s.io/v1alpha") || api_version == "resource.k8s.io/v1beta1") {
    object["apiVersion"].warn("passed over: its fields differ from those of resource.k8s.io/v1");
  } else if (const api::Kind* known = api::find_kind(kind, api_version)) {
    if (!api_version.empty() && api_version != known->api_version) {
      object["apiVersion"].warn(
          fmt::format("Kubernetes 1.34 does not serve {:.64}; read as {}", api_version, known->api_version));
    }
    keep(reading, *known, origin);
  } else if (const api::Kind* scaler = api::find_autoscaler_kind(kind); scaler != nullptr && input_.observer) {
    const api::Meta meta = complete(api::decode_meta(object, *scaler, default_namespace_, pool_), object);
    api::decode_autoscaler(object, *scaler, meta);
    input_.observer({.document = document, .root = root, .kind = *scaler, .meta = meta, .origin = origin});
  } else if (kind == "List") {
    object.allow({"apiVersion", "kind", "metadata", "items"});
  } else if (!kind.ends_with("List")) {
    check_foreign_object(reading, object, kind, api_version);
  }
  for (const api::Complaint& warning : reading.warnings) {
    input_.warnings.push_back(api::locate(origin, kind, name, warning));
  }
  if (reading.error) {
    return fail("{}", api::locate(origin, kind, name, *reading.error));
  }
  return {};
}

}  // namespace berth
