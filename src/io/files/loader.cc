#include "io/files/loader.h"

#include <algorithm>
#include <filesystem>

#include "api/autoscaler.h"
#include "api/decode/kinds.h"
#include "api/decode/workload.h"
#include "base/text.h"
#include "io/files/api_schema.h"
#include "io/files/compose_input.h"
#include "io/files/foreign_kinds.h"
#include "io/files/not_manifests.h"

namespace berth {
namespace {

namespace fs = std::filesystem;
using api::Document;

/// One that is compressed counts, so that it is refused and not passed over.
bool is_manifest(const fs::path& file) {
  const fs::path last = file.extension();
  const fs::path extension =
      last == ".gz" || last == ".zst" || last == ".xz" || last == ".bz2" ? file.stem().extension() : last;
  return extension == ".yaml" || extension == ".yml" || extension == ".json";
}

Result<std::vector<std::string>> manifests_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::vector<std::string> folders{folder};
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); !error && entry != fs::recursive_directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (std::error_code unknown; entry->is_directory(unknown)) {
      folders.push_back(entry->path().string());
    } else if (is_manifest(entry->path())) {
      paths.push_back(entry->path().string());
    }
  }
  if (error) {
    return fail("{}: {}", folder, error.message());
  }
  std::ranges::sort(folders);
  for (const std::string& path : folders) {
    if (const std::string cause = diagnose_folder(path); !cause.empty()) {
      return fail("{}: {}", path, cause);
    }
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

/// What a tool reads, or has printed among the manifests.
void check_for_tool_file(const api::Field& object, const std::string& source) {
  const bool is_kustomization = api::group_of(object["apiVersion"].text()) == "kustomize.config.k8s.io";
  if (is_kustomization ||
      (!object["kind"] && (object["resources"] || object["appVersion"] || object["dependencies"]))) {
    const fs::path folder = fs::path(source).parent_path();
    const std::string cause = diagnose_folder(folder.empty() ? "." : folder.string());
    object.fail(cause.empty() ? "is not a manifest; give berth what kubectl kustomize or helm template prints"
                              : "is not a manifest, and its folder " + cause);
  }
  if (const api::Field::Children members = object.members(); !members.empty()) {
    const api::Field first = *members.begin();
    if (const std::string cause = diagnose_start(fmt::format("{}:", first.key())); !cause.empty()) {
      first.fail("the input " + cause);
    }
  }
}

/// For a kind that berth reads, in another version than it reads.
void check_version(const api::Field& object, const api::Kind& kind, std::string_view api_version) {
  const api::Field field = object["apiVersion"];
  if (api::group_of(api_version) == "berth.dev") {
    field.refuse(fmt::format("there is no \"{:.64}\"; use {}", api_version, kind.api_version));
  }
  field.warn(fmt::format("{:.64} is read as {}", api_version, kind.api_version));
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
  std::error_code unknown;
  const auto paths = path != "-" && fs::is_directory(path, unknown) ? manifests_in(path) : std::vector{path};
  BERTH_TRY(paths);
  std::vector<std::string> empty;
  for (const std::string& file : *paths) {
    has_content_ = false;
    BERTH_TRY(load_file(file));
    if (!has_content_) {
      empty.push_back(*source_ + ": holds no objects");
    }
  }
  if (empty.size() == paths->size()) {
    return fail("{}: holds no objects; did the command that was to print them fail?", path == "-" ? *source_ : path);
  }
  std::ranges::move(empty, std::back_inserter(input_.warnings));
  return {};
}

Result<> Loader::load_file(const std::string& path) {
  auto stream = ByteStream::open(path);
  BERTH_TRY(stream);
  source_ = std::make_shared<const std::string>(stream->name());
  return read_documents(*stream, std::bind_front(&Loader::take, this));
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

void Loader::leave_unjudged(const api::Field& object, const Header& header, std::string reason) {
  const api::Field meta = object["metadata"];
  input_.not_judged.push_back(
      {.object =
           fmt::format("{}/{}/{}", meta["namespace"].text().empty() ? default_namespace_ : meta["namespace"].text(),
                       lower_case(header.kind), (meta["name"] ? meta["name"] : meta["generateName"]).scalar()),
       .kind = api::qualified_kind(header.kind, header.api_version),
       .reason = std::move(reason)});
}

bool Loader::check_schema(const api::Field& object, const Header& header, std::vector<api::ApiUse>& uses) const {
  return check_against_schema(object, kinds_,
                              {.origin = header.origin,
                               .kind = std::string(header.kind),
                               .name = std::string(object["metadata"]["name"].scalar()),
                               .api_version = std::string(header.api_version)},
                              uses);
}

void Loader::take_known(api::DecodeContext& reading, const api::Kind& kind, const Header& header) {
  const api::Field object = reading.object();
  api::Meta meta = complete(api::decode_meta(object, kind, default_namespace_, pool_), object);
  const bool is_edited = object.is_applied() && !meta.uid.empty();
  meta.uid = is_edited ? "" : meta.uid;
  api::Manifest manifest{.object = kind.decode(object, std::move(meta), pool_), .origin = header.origin};
  const EditedCopies::Relation relation = copies_.compare(manifest);
  if (relation == EditedCopies::Relation::edited) {
    reading.validation = api::FieldValidation::applied;
    take_object(reading, header);
    return;
  }
  if (relation == EditedCopies::Relation::alike && !header.api_version.empty()) {
    std::vector<api::ApiUse> unused;
    check_schema(object, header, unused);  // A misspelt edit changes nothing that is read.
  }
  if (auto* budget = std::get_if<api::DisruptionBudget>(&manifest.object); budget != nullptr && is_edited) {
    budget->disruptions_allowed.reset();  // Its status is that of the original.
  }
  if (const auto* workload = std::get_if<api::Workload>(&manifest.object); workload != nullptr && object.is_applied()) {
    if (std::string reason = why_left_to_others(object, *workload); !reason.empty()) {
      leave_unjudged(object, header, std::move(reason));
    }
  }
  if (std::holds_alternative<api::Node>(manifest.object)) {
    for (const api::Kind* other : kinds_.all()) {
      other->check_node != nullptr ? other->check_node(object) : void();
    }
  }
  note_references(object, manifest.object, manifest.origin);
  if (std::optional<api::NotJudged> part =
          reading.error ? api::set_aside(manifest.object, kind, *reading.error) : std::nullopt) {
    input_.not_judged.push_back(std::move(*part));
    reading.error.reset();
  }
  if (!reading.error) {
    input_.add(std::move(manifest), reading.document, reading.root, kind);
  }
}

void Loader::take_foreign(api::DecodeContext& reading, const Header& header) {
  const api::Field object = reading.object();
  check_foreign_kind(object, kinds_, header.kind, header.api_version);
  if (may_make_pods(reading.document, reading.root, header.kind, header.api_version) &&
      (object.is_applied() || copies_.is_edited(object))) {
    leave_unjudged(object, header, "its controller may make pods, and berth cannot work out which");
  }
}

void Loader::take_object(api::DecodeContext& reading, const Header& header) {
  const api::Field object = reading.object();
  const auto& [kind, api_version, origin] = header;
  const api::Kind* known = kinds_.find(kind, api_version);
  const bool is_passed_over =
      known != nullptr && !known->only_name.empty() && object["metadata"]["name"].scalar() != known->only_name;
  // A dump may be of an older cluster, so what berth reads of it is taken in any version.
  if (is_built_in(api_version) && (object.is_applied() || (known == nullptr && kinds_.find(kind) != nullptr))) {
    if (!check_schema(object, header, input_.api_uses)) {
      return;
    }
  } else if (known == nullptr) {
    check_for_slip(object, kinds_, kind, api_version);
  }
  if (is_passed_over) {
    return;
  }
  const bool is_read = known != nullptr && (api_version.empty() || api_version == known->api_version ||
                                            std::ranges::count(known->older_versions, api_version) > 0);
  if (known != nullptr && !is_read && !known->older_versions.empty()) {
    leave_unjudged(object, header, fmt::format("berth cannot read {:.64}, whose fields differ", api_version));
  } else if (known != nullptr) {
    if (!is_read) {
      check_version(object, *known, api_version);
    }
    take_known(reading, *known, header);
  } else if (const api::Kind* scaler = api::find_autoscaler_kind(kind); scaler != nullptr) {
    const api::Meta meta = complete(api::decode_meta(object, *scaler, default_namespace_, pool_), object);
    input_.add(api::decode_autoscaler(object, *scaler, meta),
               {.document = reading.document, .root = reading.root, .kind = *scaler, .meta = meta, .origin = origin});
  } else if (!is_built_in(api_version)) {
    take_foreign(reading, header);
  }
}

Result<> Loader::take_list(api::DecodeContext& reading, const Header& header) {
  const api::Field list = reading.object();
  if (header.kind == "List") {
    list.allow({"apiVersion", "kind", "metadata", "items", "notJudged", "kubeVersion"});
  }
  if (const api::Field stated = list["kubeVersion"]) {
    const std::optional<api::KubeVersion> version = api::KubeVersion::parse(stated.text());
    version ? input_.version.consider({.found = *version, .source = api::VersionChoice::Source::snapshot})
            : stated.fail("expected a version such as 1.34.3");
  }
  for (const api::Field entry : list["notJudged"].items()) {  // A snapshot keeps them.
    input_.not_judged.push_back(
        {.object = entry["object"].string(), .kind = entry["kind"].string(), .reason = entry["reason"].string()});
    has_content_ = true;
  }
  has_content_ = has_content_ || (treatment_ == Treatment::by_uid && list["metadata"]["resourceVersion"]);
  if (list["items"].items().empty()) {
    return {};
  }
  return take_items(reading.document, list["items"].index(),
                    {.kind = std::string(header.kind), .api_version = std::string(header.api_version)});
}

Result<> Loader::take(const Document& document, Document::Index root, const ListHeader& list) {
  const api::Origin origin{.source = source_, .line = document.line(root), .is_compose = is_translating_};
  if (document.type(root) == Document::Type::array && root == 0) {
    return take_items(document, root, list);
  }
  if (document.type(root) != Document::Type::object) {
    return fail("{}:{}: expected a Kubernetes object, with apiVersion, kind and metadata", *source_, origin.line);
  }
  api::DecodeContext reading{.document = document, .root = root};
  const api::Field object = reading.object();
  if (compose::is_project(object) || compose::is_swarm_node(object)) {
    has_content_ = true;
    return take_translated(document, root);
  }
  // The items of a PodList, as the API server sends it, do not repeat their kind.
  const bool inherits = !object["kind"] && list.kind.size() > std::string_view("List").size();
  if (!inherits) {
    check_for_tool_file(object, *source_);
  }
  const std::string_view kind =
      inherits ? std::string_view(list.kind).substr(0, list.kind.rfind("List")) : object["kind"].required().text();
  std::string_view api_version = inherits ? list.api_version : object["apiVersion"].text();
  // A snapshot calls every HorizontalPodAutoscaler v2, and keeps the fields of v1 as they were.
  if (list.kind == "List" && api_version == "autoscaling/v2" && object["spec"]["targetCPUUtilizationPercentage"]) {
    api_version = "autoscaling/v1";
  }
  const std::string_view name = object["metadata"]["name"].scalar();

  if (treatment_ == Treatment::applied || object["metadata"]["uid"].text().empty()) {
    reading.validation = api::FieldValidation::applied;
  }
  check_for_missing_separator(object);
  const Header header{.kind = kind, .api_version = api_version, .origin = origin};
  if (kind == "List" || (kind.ends_with("List") && name.empty())) {
    BERTH_TRY(take_list(reading, header));
  } else {
    has_content_ = true;
    take_object(reading, header);
  }
  if (reading.error) {
    return fail("{}", api::locate(origin, kind, name, *reading.error));
  }
  for (const api::FieldError& warning : reading.warnings) {
    input_.warnings.push_back(api::locate(origin, kind, name, warning));
  }
  return {};
}

}  // namespace berth
