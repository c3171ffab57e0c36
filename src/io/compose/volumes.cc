// A service's volumes. Data that Docker would keep is kept, or the service is refused.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "io/compose/service.h"

namespace berth::compose {
namespace {

constexpr const char* usual_claim_size = "10Gi";

/// Either syntax.
struct VolumeEntry {
  enum class Type : std::uint8_t { volume, bind, tmpfs };

  Type type = Type::volume;
  std::string source;
  std::string target;
  std::string sub_path;
  std::string size;
  bool is_read_only = false;
};

VolumeEntry read_volume_entry(const Field& field) {
  using Kind = VolumeEntry::Type;
  if (is_mapping(field)) {
    return {.type = field["type"]
                        .choice<Kind>({{"volume", Kind::volume}, {"bind", Kind::bind}, {"tmpfs", Kind::tmpfs}})
                        .value_or(Kind::volume),
            .source = field["source"].string(),
            .target = field["target"].required().string(),
            .sub_path = field["volume"]["subpath"].string(),
            .size = read_bytes(field["tmpfs"]["size"]),
            .is_read_only = read_flag(field["read_only"])};
  }
  const std::vector<std::string> parts = split(field.required().text(), ":");
  if (parts.size() == 1) {
    return {.target = parts.front()};
  }
  return {.type = parts.front().find_first_of("/.~") == 0 ? Kind::bind : Kind::volume,
          .source = parts.front(),
          .target = parts[1],
          .is_read_only = parts.size() > 2 && std::ranges::count(split(parts[2], ","), "ro") > 0};
}

Json in_memory(const std::string& size) {
  Json folder{{"medium", "Memory"}};
  put(folder, "sizeLimit", size);
  return {{"emptyDir", folder}};
}

Json claim_of(const std::string& name, bool is_shared, const std::string& size) {
  Json claim = manifest_of("v1", "PersistentVolumeClaim", name);
  claim["spec"]["accessModes"] = {is_shared ? "ReadWriteMany" : "ReadWriteOnce"};
  claim["spec"]["resources"]["requests"]["storage"] = size.empty() ? usual_claim_size : size;
  return claim;
}

Json reference_to_claim(const std::string& name) { return {{"persistentVolumeClaim", {{"claimName", name}}}}; }

/// Whether the service has said which nodes hold its data.
bool is_pinned(const Draft& draft) {
  const auto pins = [](const std::string& constraint) {
    const std::string text = lower_case(trimmed(constraint));
    return text.contains("==") &&
           (text.starts_with("node.hostname") || text.starts_with("node.id") || text.starts_with("node.labels."));
  };
  return draft.mode == Mode::global ||
         std::ranges::any_of(draft.service["deploy"]["placement"]["constraints"].strings(), pins);
}

/// On Swarm each node has its own copy of a volume, so no two such replicas ever write to the same.
bool has_a_node_for_each_replica(const Draft& draft) {
  return draft.mode == Mode::global ||
         (draft.replicas > 1 && read_count(draft.service["deploy"]["placement"]["max_replicas_per_node"]) == 1);
}

Json named_volume(const VolumeEntry& entry, const Field& field, Draft& draft, Project& project) {
  const std::optional<Field> declared = project.declaration("volumes", entry.source, field);
  if (!declared) {
    return {};
  }
  draft.keeps_data = draft.keeps_data || !entry.is_read_only;
  if (const std::optional<std::string> external = external_name(*declared)) {
    field.warn(fmt::format("is external, so the claim {} must be there already", *external));
    return reference_to_claim(*external);
  }
  const Field driver = (*declared)["driver"];
  if ((driver && driver.text() != "local") || !(*declared)["driver_opts"].members().empty()) {
    declared->fail(
        "its driver says where the data is, and a new claim would be empty; make a claim for that storage, "
        "and mark the volume external");
  }
  if (!entry.is_read_only && has_a_node_for_each_replica(draft)) {
    field.fail("each node has its own copy of this volume, and one claim would mix them; bind a path of the node");
  }
  // `docker compose config` names each volume after its project, which says nothing new.
  const std::string stated = (*declared)["name"].string();
  const std::string name = object_name(stated.empty() || stated.ends_with("_" + entry.source) ? entry.source : stated);
  const bool is_shared = !draft.is_single_pod() || project.users_of(entry.source) > 1;
  project.add(claim_of(name, is_shared, read_bytes((*declared)["x-size"])), "volume " + entry.source, field);
  return reference_to_claim(name);
}

/// Compose hands it on to the container's successor. Replicas each have their own, which Swarm deletes with the task.
Json anonymous_volume(const VolumeEntry& entry, const Field& field, Draft& draft, Project& project) {
  if (!draft.is_single_pod() || draft.mode == Mode::job) {
    return {{"emptyDir", Json::object()}};
  }
  draft.keeps_data = true;
  std::string path = entry.target;
  std::ranges::replace(path, '/', '-');
  const std::string name = object_name(draft.name + path);
  project.add(claim_of(name, false, ""), fmt::format("volume of {} at {}", draft.name, entry.target), field);
  return reference_to_claim(name);
}

Json host_path(const VolumeEntry& entry, const Field& field, Draft& draft) {
  if (entry.source.ends_with("/docker.sock")) {
    field.fail("a Kubernetes node runs no Docker daemon, and its runtime's socket would give away the node");
  } else if (!entry.is_read_only && !is_pinned(draft)) {
    field.fail(
        "the pod would leave this data behind when it moves to another node; use a named volume, mount it "
        "read-only, or add a constraint such as node.hostname == NAME");
  }
  draft.keeps_data = draft.keeps_data || !entry.is_read_only;
  return {{"hostPath", {{"path", entry.source}}}};
}

void write_volume(const Field& field, Draft& draft, Project& project) {
  const VolumeEntry entry = read_volume_entry(field);
  Json source;
  if (!entry.target.starts_with('/')) {
    field.fail("the path in the container must be absolute");
  } else if (entry.type == VolumeEntry::Type::tmpfs) {
    source = in_memory(entry.size);
  } else if (entry.type == VolumeEntry::Type::volume) {
    source = (entry.source.empty() ? anonymous_volume : named_volume)(entry, field, draft, project);
  } else if (entry.source.starts_with('/')) {
    source = host_path(entry, field, draft);
  } else if (entry.is_read_only) {
    mount_local_file(draft, project, field, entry.source, entry.target);
    return;
  } else {
    field.fail("no node has this path of your machine; use a named volume for data, or mount a single file read-only");
  }
  Json where{{"mountPath", entry.target}};
  put(where, "readOnly", entry.is_read_only);
  put(where, "subPath", entry.sub_path);
  mount(draft, source, std::move(where));
}

void write_tmpfs(const Field& field, Draft& draft) {
  const std::vector<std::string> parts = split(field.required().text(), ":");
  Json where{{"mountPath", parts.front()}};
  std::string size;
  for (const std::string& option : split(parts.size() > 1 ? parts[1] : "", ",")) {
    if (option.starts_with("size=")) {
      size = parse_bytes(option.substr(option.find('=') + 1), field);
    } else if (option == "ro") {
      where["readOnly"] = true;
    } else if (!option.empty() && option != "rw") {
      field.warn(fmt::format("the option {:.64} is dropped", option));
    }
  }
  mount(draft, in_memory(size), std::move(where));
}

}  // namespace

void mount(Draft& draft, const Json& source, Json volume_mount) {
  Json& volumes = draft.spec()["volumes"];
  // The kubelet cannot set up one claim under two names. Each emptyDir is a folder of its own.
  const auto same = std::ranges::find_if(volumes, [&](Json volume) {
    volume.erase("name");
    return volume == source && !source.contains("emptyDir");
  });
  if (same != volumes.end()) {
    volume_mount["name"] = (*same)["name"];
  } else {
    volume_mount["name"] = fmt::format("volume-{}", volumes.size());
    volumes.emplace_back(source)["name"] = volume_mount["name"];
  }
  Json& mounts = draft.container()["volumeMounts"];
  if (std::ranges::any_of(mounts, [&](const Json& other) { return other["mountPath"] == volume_mount["mountPath"]; })) {
    draft.service.fail(fmt::format("mounts two things at {:.253}", volume_mount["mountPath"].get<std::string>()));
  }
  mounts.push_back(std::move(volume_mount));
}

void write_volumes(Draft& draft, Project& project) {
  if (!draft.service["volumes_from"].items().empty()) {
    draft.service["volumes_from"].fail("a pod cannot borrow another's volumes; name them under volumes");
  }
  for (const Field volume : draft.service["volumes"].items()) {
    write_volume(volume, draft, project);
  }
  for (const Field& tmpfs : one_or_many(draft.service["tmpfs"])) {
    write_tmpfs(tmpfs, draft);
  }
  if (const std::string size = read_bytes(draft.service["shm_size"]); !size.empty()) {
    mount(draft, in_memory(size), {{"mountPath", "/dev/shm"}});
  }
}

}  // namespace berth::compose
