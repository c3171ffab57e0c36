#include "operators/described/description.h"

#include "api/decode/kinds.h"
#include "api/decode/pod.h"
#include "api/decode/strict_file.h"
#include "api/decode/values.h"
#include "io/files/api_schema.h"

namespace berth::operators {
namespace {

Guard decode_guard(const api::Field& field) {
  return {.when = Condition::decode_all(field["when"]), .unless = Condition::decode_all(field["unless"])};
}

AddedContainer decode_added_container(const api::Field& field) {
  field.allow({"name", "init", "when", "unless", "resources", "defaultResources"});
  AddedContainer added{
      .guard = decode_guard(field),
      .container = {.role = field["init"].boolean() ? api::ContainerRole::init : api::ContainerRole::main,
                    .name = field["name"].required().string()},
      .resources = Path::decode(field["resources"])};
  take_resources(field["defaultResources"], added.container);
  return added;
}

VolumeDescription decode_volume_description(const api::Field& field) {
  field.allow({"when", "unless", "each", "name", "claimTemplate", "claimSpec", "size", "storageClass", "defaultSize"});
  if (!field["name"] && !field["each"] && !field["claimTemplate"]) {
    field.fail("needs a name, or a claimTemplate that has one");
  }
  return {
      .guard = decode_guard(field),
      .each = Path::decode(field["each"]),
      .name = field["name"].string(),
      .claim_template = Path::decode(field["claimTemplate"]),
      .claim_spec = Path::decode(field["claimSpec"]),
      .size = Path::decode(field["size"]),
      .storage_class = Path::decode(field["storageClass"]),
      .usual_size = field["defaultSize"] ? std::optional(api::decode_quantity(field["defaultSize"])) : std::nullopt};
}

void decode_pod_description(const api::Field& field, PartDescription& part) {
  part.pod_template = Path::decode(field["template"]);
  part.template_has_own_fields = field["templateHasOwnFields"].boolean();
  part.container = field["container"].string();
  if (!part.pod_template && part.container.empty()) {
    field.fail("needs a template, or the name of its container");
  }
  field["fields"].allow({"metadata", "image", "resources", "containers", "initContainers", "nodeSelector", "affinity",
                         "nodeAffinity", "podAffinity", "podAntiAffinity", "tolerations", "topologySpreadConstraints",
                         "priorityClassName", "schedulerName", "runtimeClassName", "volumes", "requiredNodeLabel"});
  for (const api::Field member : field["fields"].members()) {
    part.fields[std::string(member.key())] = Path::decode(member.required());
  }
  take_resources(field["defaultResources"], part.usual_resources);
  part.usual_requests = api::decode_container_resources(field["defaultRequests"]);
  part.added = field["addedContainers"].list(decode_added_container);
  if (const api::Field apart = field["addedAntiAffinity"]) {
    apart.allow({"when", "unless", "requiredWhen", "topologyKey", "labels"});
    part.anti_affinity = {.guard = decode_guard(apart),
                          .required_when = Condition::decode_all(apart["requiredWhen"]),
                          .topology_key = Path::decode(apart["topologyKey"])};
    for (const api::Field label : apart["labels"].members()) {
      part.anti_affinity->labels[label.key()] = label.text();
    }
  }
  part.volumes = field["volumes"].list(decode_volume_description);
}

PartDescription decode_part_description(const api::Field& field) {
  using enum api::WorkloadKind;
  using enum api::UpdateStrategy;
  field.allow({"name",
               "each",
               "when",
               "unless",
               "stoppedWhen",
               "like",
               "update",
               "replicas",
               "defaultReplicas",
               "times",
               "podName",
               "firstPodName",
               "firstReplica",
               "ownedDirectly",
               "labels",
               "otherLabels",
               "template",
               "templateHasOwnFields",
               "container",
               "fields",
               "defaultResources",
               "defaultRequests",
               "addedContainers",
               "addedAntiAffinity",
               "volumes",
               "inherits"});
  PartDescription part{
      .guard = decode_guard(field),
      .stopped_when = Condition::decode_all(field["stoppedWhen"]),
      .each = Path::decode(field["each"]),
      .name = field["name"].string(),
      .like = field["like"]
                  .choice<api::WorkloadKind>({{"StatefulSet", stateful_set}, {"Deployment", deployment}, {"Job", job}})
                  .value_or(stateful_set),
      .strategy = field["update"].choice<api::UpdateStrategy>(
          {{"RollingUpdate", rolling}, {"Recreate", recreate}, {"OnDelete", on_delete}, {"BlueGreen", blue_green}}),
      .replicas = field["replicas"].type() == api::Document::Type::array ? field["replicas"].list(Path::decode)
                                                                         : std::vector{Path::decode(field["replicas"])},
      .usual_replicas = field["defaultReplicas"].int32(0),
      .times = Path::decode(field["times"])};
  part.members = {.name = field["podName"].string(),
                  .first_name = field["firstPodName"].string(),
                  .first_replica = field["firstReplica"].int32(0).value_or(0),
                  .owner = field["ownedDirectly"].boolean() || part.like == deployment ? other : part.like};
  if (field["podName"] && !part.members.name.contains("{replica}")) {
    field["podName"].fail("needs {replica}, so that no two pods have one name");
  }
  for (const auto& [key, labels] : {std::pair("labels", &part.labels), std::pair("otherLabels", &part.other_labels)}) {
    for (const api::Field label : field[key].members()) {
      (*labels)[label.key()] = label.text();
    }
  }
  if (part.labels.empty()) {
    field["labels"].fail("is required, so that berth can tell which pods of a cluster are the part's");
  }
  if (const api::Field lender = field["inherits"]) {
    lender.allow({"kind", "name", "part", "unless"});
    part.lender = {.kind_name = lender["kind"].required().string(),
                   .name = lender["name"].required().string(),
                   .part = lender["part"].string()};
    part.own_rules = Path::decode(lender["unless"]);
  }
  decode_pod_description(field, part);
  return part;
}

KindDefinition decode_kind_description(const api::Field& field) {
  field.allow(
      {"apiVersion", "kind", "resource", "shortNames", "olderVersions", "notJudgedWhen", "notJudgedWithout", "parts"});
  if (is_built_in(field["apiVersion"].required().text())) {
    field["apiVersion"].fail("expected the group and version of a custom resource, as in example.com/v1");
  }
  const api::Field list = field["parts"].required();
  for (const api::Field part : list.items()) {
    if (!part["name"] && (part["each"] || list.items().size() > 1)) {
      part["name"].fail("is required where a kind has several parts");
    }
  }
  const auto draw = [parts = list.list(decode_part_description),
                     unknown = Condition::decode_all(field["notJudgedWhen"]),
                     needed = Path::decode(field["notJudgedWithout"])](Blueprint& blueprint) {
    const PathScope scope{.object = blueprint.object(), .item = blueprint.object()};
    if (const Condition* condition = first_that_holds(unknown, scope)) {
      blueprint.leave_unjudged(
          fmt::format("berth does not know what {} does to its pods", condition->path.to_string()));
      return;
    }
    if (needed && !needed.in(scope)) {
      blueprint.leave_unjudged(fmt::format("its pods depend on {}, which it lacks", needed.to_string()));
      return;
    }
    std::ranges::for_each(parts, [&](const PartDescription& part) { draw_described(part, blueprint); });
  };
  return {.api_version = field["apiVersion"].string(),
          .kind = field["kind"].required().string(),
          .resource = field["resource"].string(),
          .short_names = field["shortNames"].strings(),
          .older_versions = field["olderVersions"].strings(),
          .draw = draw};
}

}  // namespace

Result<std::vector<KindDefinition>> read_described_kinds(const api::Document& document, const std::string& source) {
  return read_strictly(document, source, {.name = "WorkloadKinds", .api_version = own_version},
                       [](const api::Field& root) {
                         root.allow({"apiVersion", "kind", "metadata", "kinds"});
                         return root["kinds"].required().list(decode_kind_description);
                       });
}

}  // namespace berth::operators
