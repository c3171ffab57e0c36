#include "advice/patches/fix_commands.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "advice/patches/part_patch.h"
#include "advice/patches/pod_patch.h"
#include "advice/subject.h"
#include "api/decode/workload.h"
#include "api/resources.h"
#include "base/shell.h"
#include "base/text.h"
#include "sim/pod_template.h"

namespace berth::patches {
namespace {

using api::WorkloadKind;

Json encode(const api::Node& node) {
  Json json{{"apiVersion", "v1"}, {"kind", "Node"}, {"metadata", {{"name", node.meta.name}}}};
  for (const auto& [key, value] : *node.meta.labels) {
    json["metadata"]["labels"][key] = value;
  }
  for (const api::Taint& taint : node.taints) {
    json["spec"]["taints"].push_back(
        {{"key", taint.key}, {"value", taint.value}, {"effect", api::effect_name(taint.effect)}});
  }
  for (const auto& [name, quantity] : node.allocatable) {
    json["status"]["allocatable"][name] = api::format_quantity(name, quantity);
  }
  return json;
}

/// The spec of a claim or a volume, but for the size.
Json encode(const api::VolumeTraits& traits) {
  Json spec{{"storageClassName", traits.class_name()}};
  for (const auto& [name, mode] : api::access::names) {
    if ((traits.access_modes & mode) != 0) {
      spec["accessModes"].push_back(name);
    }
  }
  if (traits.is_block) {
    spec["volumeMode"] = "Block";
  }
  if (!traits.attributes_class.empty()) {
    spec["volumeAttributesClassName"] = traits.attributes_class;
  }
  return spec;
}

std::string size_of(const api::PersistentVolumeClaim& claim) {
  return claim.spec.traits.size.value_or(api::Quantity()).to_string(true);
}

Json encode(const api::PersistentVolumeClaim& claim) {
  Json spec = encode(claim.spec.traits);
  spec["resources"]["requests"]["storage"] = size_of(claim);
  return {{"apiVersion", "v1"},
          {"kind", "PersistentVolumeClaim"},
          {"metadata", {{"name", claim.meta.name}, {"namespace", claim.meta.namespace_name}}},
          {"spec", std::move(spec)}};
}

Json encode(const action::CreateVolume& creation) {
  Json spec = encode(creation.claim.spec.traits);
  spec["capacity"]["storage"] = size_of(creation.claim);
  spec["claimRef"] = {{"namespace", creation.claim.meta.namespace_name}, {"name", creation.claim.meta.name}};
  spec["local"]["path"] = "/mnt/disks/" + creation.name();
  spec["nodeAffinity"]["required"]["nodeSelectorTerms"][0]["matchExpressions"][0] = {
      {"key", api::hostname_label}, {"operator", "In"}, {"values", Json::array({creation.host})}};
  return {{"apiVersion", "v1"},
          {"kind", "PersistentVolume"},
          {"metadata", {{"name", creation.name()}}},
          {"spec", std::move(spec)}};
}

std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// Turns one fix into commands. A name always follows its kind, so that none can be taken for a flag.
class FixCommands {
 public:
  FixCommands(const SimulatedCluster& simulated, PodId pod, const std::vector<std::string>& kubectl_flags)
      : simulated_(simulated), kubectl_flags_(kubectl_flags), id_(pod), pod_(simulated.state().pod(pod).object) {}

  /// Null if the pod is of a custom resource that has no place for the change.
  Json describe(const Fix& fix) && {
    json_ = {{"summary", fix.summary()},     {"command", ""},           {"node", fix.outcome.node},
             {"places", fix.outcome.placed}, {"of", fix.family.size()}, {"harmful", fix.is_harmful()}};
    note(fix.disruption);
    for (const Move& move : fix.moves) {
      std::visit([this](const auto& action) { add(action); }, move.action);
      note(move.caveat);
    }
    if (fix.edits_pod() && !add_patch(fix)) {
      return {};
    }
    if (!fix.edits_pod() && fix.renews_pods()) {
      add_renewal(fix);
    }
    for (const api::Node& node : fix.outcome.added_nodes) {
      json_["nodes"].push_back(encode(node));
    }
    json_["command"] = fmt::to_string(fmt::join(commands_, " && "));
    json_["caveats"] = caveats_;
    return std::move(json_);
  }

 private:
  [[nodiscard]] std::string kubectl(const std::vector<std::string>& arguments) const {
    return kubectl_command(kubectl_flags_, arguments);
  }
  void run(const std::vector<std::string>& arguments) { commands_.push_back(kubectl(arguments)); }
  void create(const Json& object) {
    commands_.push_back(shell_command({"printf", "%s", compact(object)}) + " | " + kubectl({"create", "-f", "-"}));
  }
  void note(std::string_view caveat) {
    if (!caveat.empty() && std::ranges::count(caveats_, caveat) == 0) {
      caveats_.emplace_back(caveat);
    }
  }

  void add(const action::LabelNode& label) {
    run({"label", "node/" + label.node, label.value ? label.key + "=" + *label.value : label.key + "-", "--overwrite"});
  }
  void add(const action::Uncordon& uncordon) { run({"uncordon", "node/" + uncordon.node}); }
  void add(const action::AddNode& addition) { run({"get", "node/" + addition.model, "--show-labels"}); }
  void add(const action::DeletePod& deletion) {
    run({"delete", "pod/" + deletion.name, "-n", deletion.namespace_name});
  }
  void add(const action::CreateClaim& creation) { create(encode(creation.claim)); }
  void add(const action::CreateVolume& creation) { create(encode(creation)); }
  void add(const action::RenewClaim& renewal) {
    const std::string& namespace_name = pod_.meta.namespace_name;
    run({"delete", "persistentvolumeclaim/" + renewal.claim.meta.name, "-n", namespace_name});
    if (pod_.meta.owner->kind == WorkloadKind::stateful_set &&
        renewal.claim.meta.name.ends_with("-" + pod_.meta.name)) {
      run({"delete", "pod/" + pod_.meta.name, "-n", namespace_name});  // Its controller then makes both again.
    } else {
      create(encode(renewal.claim));
    }
  }
  void add(const action::ScaleDown& scaling) {
    run({"scale", scaling.workload.resource(), "-n", scaling.workload.namespace_name,
         fmt::format("--replicas={}", scaling.replicas)});
    json_["node"] = nullptr;
    locate(scaling.workload);
  }
  void add(const action::MovePods& moving) {
    const std::string mark = "berth.dev/move=true";  // kubectl drain picks pods only by their labels.
    for (const action::MovePods::Moved& move : moving.moves) {
      const std::vector<std::string> key = split(move.pod, "/");
      run({"label", "pod/" + key.back(), mark, "-n", key.front(), "--overwrite"});
    }
    for (const std::string& node : moving.nodes) {
      run({"drain", "node/" + node, "--pod-selector=" + mark});
      run({"uncordon", "node/" + node});
    }
    for (const action::MovePods::Moved& move : moving.moves) {
      json_["moves"].push_back({{"pod", move.pod}, {"from", move.from}, {"to", move.to}});
    }
  }
  void add(const action::GiveWay& giving) {
    Json patch;
    patch["spec"][pod_.meta.owner->kind == WorkloadKind::daemon_set ? "updateStrategy" : "strategy"]["rollingUpdate"] =
        {{"maxSurge", 0}, {"maxUnavailable", giving.max_unavailable}};
    run({"patch", workload_of(pod_.meta).resource(), "-n", pod_.meta.namespace_name, "--type=merge", "-p",
         compact(patch)});
    locate(workload_of(pod_.meta));
  }
  // These show in the outcome.
  static void add(const action::EditPod& /*action*/) {}
  static void add(const action::RenewPods& /*action*/) {}
  static void add(const action::ShapeNode& /*action*/) {}

  void locate(const WorkloadName& target) {
    json_["target"] = target.to_string();
    const api::Workload* workload = simulated_.manifests().find_workload(target);
    const bool is_applied = (workload != nullptr ? workload->meta : pod_.meta).uid.empty();
    if (const auto written = simulated_.written(id_); written && is_applied) {
      json_["source"] = fmt::format("{}:{}", *written->origin.source, written->origin.line);
    }
  }

  /// A pod that exists may gain tolerations, lose gates, and have other annotations. Nothing else that a fix changes
  /// may.
  [[nodiscard]] bool can_change_in_place(api::PodSpec after) const {
    after.tolerations = pod_.spec->tolerations;
    after.directives = pod_.spec->directives;
    revise(after.handling, [&](api::SchedulingSpec& handling) { handling.gates = pod_.spec->handling->gates; });
    return !pod_.meta.uid.empty() && after == *pod_.spec;
  }

  void recreate(const WorkloadName& target, const Json& patch, bool is_custom) {
    const auto edit = [](const std::string& type, const Json& json) {
      return shell_command({"kubectl", "patch", "--local", "-f", "-", type, "-p", compact(json), "-o", "json"});
    };
    std::vector<std::string> stages{kubectl({"get", target.resource(), "-n", target.namespace_name, "-o", "json"}),
                                    edit("--type=json", patch)};
    if (!target.is_pod() && !is_custom) {  // The API server made these from the old Job's uid.
      Json generated{{"spec", {{"selector", nullptr}, {"manualSelector", nullptr}}}};
      generated["spec"]["template"]["metadata"]["labels"] = {{"controller-uid", nullptr},
                                                             {"batch.kubernetes.io/controller-uid", nullptr}};
      stages.push_back(edit("--type=merge", generated));
    }
    stages.emplace_back(R"(tee "$copy")");
    stages.push_back(kubectl({"replace", "--force", "-f", "-"}));
    commands_.emplace_back("copy=$(mktemp)");
    commands_.emplace_back(R"(echo "Saving a copy in $copy")");
    commands_.push_back(fmt::to_string(fmt::join(stages, " | ")));
    note(target.is_pod() ? "A pod cannot be edited, so this deletes it and makes it again."
                         : "A Job cannot be edited, so this deletes it and starts it again.");
    note("It keeps a copy in a new temporary file, in case the new one is refused.");
  }

  void send(const WorkloadName& target, const Json& patch) {
    run({"patch", target.resource(), "-n", target.namespace_name, "--type=json", "-p", compact(patch)});
  }

  /// What it takes for a workload's template to reach its Pending pods.
  void replace_pending_pods(const WorkloadName& target, const Fix& fix) {
    const ClusterState& cluster = simulated_.state();
    const WorkloadKind kind = target.owner.kind;
    const api::Workload* workload = simulated_.manifests().find_workload(target);
    if (const auto ordinal = workload != nullptr ? ordinal_below_partition(*workload, pod_.meta) : std::nullopt) {
      Json patch;
      patch["spec"]["updateStrategy"]["rollingUpdate"]["partition"] = *ordinal;
      run({"patch", target.resource(), "-n", target.namespace_name, "--type=merge", "-p", compact(patch)});
    }
    // Only a Deployment is sure to replace a Pending pod.
    std::vector<std::string> deletion{"delete", "pod"};
    for (const PodId id : kind == WorkloadKind::deployment ? std::span<const PodId>() : fix.family) {
      if (const api::Meta& meta = cluster.pod(id).object.meta;
          !meta.uid.empty() || fix.renews_pods() || (kind == WorkloadKind::stateful_set && !cluster.pod(id).node)) {
        deletion.push_back(meta.name.starts_with('-') ? "pod/" + meta.name : meta.name);
      }
    }
    if (deletion.size() > 2) {
      deletion.insert(deletion.end(), {"-n", target.namespace_name, "--ignore-not-found"});
      run(deletion);
    }
    if (workload != nullptr && workload->paused) {
      run({"rollout", "resume", target.resource(), "-n", target.namespace_name});
      note("It is paused, and resuming it rolls out any other change that waits.");
    }
  }

  /// What else a change to a workload's template does.
  void note_rollout(const WorkloadName& target, const Fix& fix) {
    const WorkloadKind kind = target.owner.kind;
    const api::Workload* workload = simulated_.manifests().find_workload(target);
    const std::size_t running = count_running(simulated_.state(), target);
    if (running == 0 || !fix.disruption.empty() || kind == WorkloadKind::replica_set ||
        kind == WorkloadKind::replication_controller ||
        (workload != nullptr && workload->strategy == api::UpdateStrategy::on_delete)) {
      return;
    }
    note(fmt::format("This rolls its {} too.", counted(running, "running pod")));
    if (workload != nullptr && workload->must_surge() && !fix.outcome.has_room_for_one_more) {
      note("There is then no room to surge, so that rollout stalls unless maxUnavailable is at least 1.");
    }
  }

  void add_renewal(const Fix& fix) {
    const WorkloadName& target = std::get<action::RenewPods>(fix.moves.back().action).controller;
    replace_pending_pods(target, fix);
    if (target.owner.kind == WorkloadKind::deployment && !pod_.meta.part_of) {
      run({"rollout", "status", target.resource(), "-n", target.namespace_name});
    }
  }

  bool add_patch(const Fix& fix) {
    const WorkloadName target = edit_target(simulated_, id_, fix);
    const bool is_only_in_pod = target != edit_target(simulated_, id_);
    const Shared<api::PodSpec> written = is_only_in_pod ? pod_.spec : written_spec(simulated_, id_);
    const api::PodSpec& after = *fix.outcome.spec;
    const api::Workload* workload = simulated_.manifests().find_workload(target);
    if (const Shared<api::Owner>& owner = (workload != nullptr ? workload->meta : pod_.meta).owner;
        owner && (workload != nullptr || target.is_pod())) {
      note(fmt::format("Its owner, {}, will make the next one without this.", WorkloadName{{}, *owner}.resource()));
    }
    const api::Part* part = workload != nullptr ? workload->part.get() : nullptr;
    std::string root =
        fmt::format("/{}", target.is_pod() || part != nullptr ? "spec" : api::pod_spec_path(target.owner.kind));
    std::ranges::replace(root, '.', '/');
    const bool is_remade = target.owner.kind == WorkloadKind::job || (target.is_pod() && !can_change_in_place(after));
    std::optional<Json> patch =
        patch_for({.written = *written,
                   .before = *fix.original,
                   .after = after,
                   .is_guess = !target.is_pod() && workload == nullptr,
                   .is_stored_pod_remade = is_remade && target.is_pod() && !pod_.meta.uid.empty()},
                  root);
    patch = part != nullptr ? patch_for_part(*part, *patch) : patch;
    if (!patch) {
      return false;
    }
    locate(target);
    json_["patch"] = *patch;
    const WorkloadName holder = part != nullptr ? WorkloadName{target.namespace_name, part->holder} : target;
    is_remade ? recreate(holder, *patch, part != nullptr) : send(holder, *patch);
    if (!is_remade && !target.is_pod()) {
      replace_pending_pods(target, fix);
      note_rollout(target, fix);
    }
    return true;
  }

  const SimulatedCluster& simulated_;
  const std::vector<std::string>& kubectl_flags_;
  PodId id_;
  const api::Pod& pod_;
  Json json_;
  std::vector<std::string> commands_;
  std::vector<std::string> caveats_;
};

}  // namespace

Json describe_fixes(const SimulatedCluster& simulated, PodId pod, const std::vector<Fix>& fixes,
                    const std::vector<std::string>& kubectl_flags) {
  Json all = Json::array();
  for (const Fix& fix : fixes) {
    if (Json described = FixCommands(simulated, pod, kubectl_flags).describe(fix); !described.is_null()) {
      all.push_back(std::move(described));
    }
  }
  return all;
}

}  // namespace berth::patches
