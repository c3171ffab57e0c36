#include "advice/fixes/trial.h"

#include <algorithm>

#include "sim/admission/apply_policy.h"
#include "sim/autoscalers/node_autoscaling.h"
#include "sim/controllers/claims.h"
#include "sim/controllers/displacement.h"
#include "sim/pod_template.h"
#include "sim/simulation.h"

namespace berth {

bool Trial::apply(const Move& move) {
  return std::visit([this](const auto& action) { return perform(action); }, move.action);
}

bool Trial::apply(std::span<const Move> moves) {
  return std::ranges::all_of(moves, [this](const Move& move) { return apply(move); });
}

bool Trial::perform(const action::EditPod& action) {
  // An edit is of no use if a policy would undo it, or refuse the pod for it.
  const auto stands = [&] {
    const api::Pod& pod = cluster_.pod(cast_.pod).object;
    const Result<PolicyResult> policy_result = apply_policy(pod, simulated_.admission().cache(), true);
    return policy_result && policy_result->pod.spec == pod.spec;
  };
  const bool stood = stands();
  const Shared<api::Containers> before = cluster_.pod(cast_.pod).object.spec->containers;
  for (const PodId id : cast_.family) {
    api::Pod edited = cluster_.pod(id).object;
    revise(edited.spec, action.edit);
    cluster_.update_pod(id, std::move(edited));
  }
  const api::Pod& pod = cluster_.pod(cast_.pod).object;
  return (!stood || stands()) && simulated_.quotas().check(pod, &pod) &&
         (pod.spec->containers == before ||
          simulated_.admission().check_limits(pod.meta.namespace_name, *pod.spec->containers));
}

bool Trial::perform(const action::ShapeNode& action) {
  const auto node = cluster_.nodes().find(action.node);
  if (node) {
    edit_node(cluster_, *node, action.edit);
  }
  return node.has_value();
}

bool Trial::perform(const action::LabelNode& action) {
  return perform(action::ShapeNode{action.node, [&](api::Node& node) { set_label(node, action.key, action.value); }});
}

// The node controller takes the taint off in its turn.
bool Trial::perform(const action::Uncordon& action) {
  return perform(action::ShapeNode{action.node, [](api::Node& node) {
                                     node.unschedulable = false;
                                     std::erase_if(node.taints, [](const api::Taint& taint) {
                                       return taint.key == api::unschedulable_taint;
                                     });
                                   }});
}

bool Trial::perform(const action::AddNode& action) {
  copy_node(cluster_, cluster_.nodes().find(action.model).value(), action.name);
  return true;
}

bool Trial::remove(const std::string& pod) {
  const auto id = cluster_.find_pod(pod);
  if (id) {
    cluster_.remove_pod(*id);
  }
  return id.has_value();
}

bool Trial::perform(const action::DeletePod& action) { return remove(action.namespace_name + "/" + action.name); }

bool Trial::perform(const action::GiveWay& action) {
  return remove(action.old_pod) && (!action.edit || perform(*action.edit));
}

bool Trial::perform(const action::RenewClaim& action) {
  store(cluster_, action.claim);
  return !cast_.is_what_if;  // Nobody should delete data because of a node that is gone only in a what-if.
}

bool Trial::perform(const action::RenewPods& action) {
  for (const PodId id : cast_.family) {
    std::optional<api::Pod> renewed = pod_from_current_template(simulated_, cluster_.pod(id).object);
    if (!renewed) {
      return false;
    }
    apply_claim_templates(cluster_, *simulated_.manifests().find_workload(action.controller), *renewed);
    apply_ephemeral_claims(cluster_, *renewed);
    cluster_.unplace(id);
    cluster_.update_pod(id, std::move(*renewed));
  }
  return true;
}

bool Trial::perform(const action::CreateClaim& action) {
  apply_claim(cluster_, action.claim);
  return true;
}

bool Trial::perform(const action::CreateVolume& action) {
  const auto* unbound = cluster_.storage().find<api::PersistentVolumeClaim>(action.claim.meta.key());
  if (cluster_.storage().find<api::PersistentVolume>(action.name()) != nullptr || unbound == nullptr ||
      !unbound->spec.volume_name.empty()) {
    return false;
  }
  const std::vector<api::NodeTerm> here{
      {.labels = api::Selector(api::Labels{{std::string(api::hostname_label), action.host}})}};
  // The volume names the claim, so the volume controller binds the two at once.
  api::PersistentVolumeClaim claim = action.claim;
  claim.spec.volume_name = action.name();
  claim.bind_completed = true;
  store(cluster_, api::PersistentVolume{.meta = {.name = action.name()},
                                        .traits = claim.spec.traits,
                                        .affinity = Shared(api::VolumeAffinity{.terms = here}),
                                        .claim = api::ClaimReference{.namespace_name = claim.meta.namespace_name,
                                                                     .name = claim.meta.name}});
  store(cluster_, std::move(claim));
  return true;
}

bool Trial::has_room_for_one_more() {
  const Transaction undone(cluster_.journal());
  api::Pod copy = cluster_.pod(cast_.pod).object;
  while (cluster_.find_pod(copy.meta.key())) {
    copy = fresh_copy(copy, copy.meta.name + "-1");
  }
  apply_ephemeral_claims(cluster_, copy);
  return scheduler_.fits(cluster_.add_pod(std::move(copy), 0));
}

void Trial::add_more(const action::AddNode& first, Outcome& outcome) {
  constexpr std::size_t most_nodes = 100;
  const NodeId model = cluster_.nodes().find(first.name).value();
  const auto waiting = [&] {
    return std::ranges::count_if(cast_.family, [&](PodId pod) { return !cluster_.pod(pod).node; });
  };
  const auto placed = [&] {
    return std::ranges::count_if(cast_.cohort, [&](PodId pod) { return cluster_.pod(pod).node.has_value(); });
  };
  outcome.added_nodes.push_back(cluster_.nodes()[model]);
  // A gang shows no gain until there is room for all of it.
  const std::optional<Gang> gang = cluster_.pod(cast_.pod).node ? std::nullopt : scheduler_.gang_of(cast_.pod);
  std::size_t patience = gang && gang->refusal.empty() ? gang->needed : 1;
  while (waiting() > 0) {
    const std::ptrdiff_t before = placed();
    Transaction kept_if_used(cluster_.journal());
    std::vector<api::Node> more;
    while (placed() == before) {
      if (more.size() == patience || outcome.added_nodes.size() + more.size() == most_nodes) {
        return;
      }
      more.push_back(cluster_.nodes()[copy_node(cluster_, model, name_for_copy(cluster_, first.model))]);
      schedule_only(simulated_, cast_.cohort);
    }
    std::ranges::move(more, std::back_inserter(outcome.added_nodes));
    kept_if_used.commit();
    patience = 1;
  }
}

std::optional<Outcome> Trial::play(std::span<const Move> moves) {
  if (!apply(moves)) {
    return std::nullopt;
  }
  for (const PodId pod : cast_.cohort) {
    cluster_.unplace(pod);
  }
  schedule_only(simulated_, cast_.cohort);
  Outcome outcome;
  for (const Move& move : moves) {
    if (const auto* addition = std::get_if<action::AddNode>(&move.action)) {
      add_more(*addition, outcome);
    }
  }
  const PodRecord& pod = cluster_.pod(cast_.pod);
  const auto cannot_be_had = [&](const api::Node& node) {
    return simulated_.autoscaling().fleet().is_lost(*node.meta.labels);
  };
  if (!pod.node || std::ranges::any_of(outcome.added_nodes, cannot_be_had)) {
    return std::nullopt;
  }
  outcome.node = cluster_.nodes().name(*pod.node);
  outcome.spec = pod.object.spec;
  outcome.has_room_for_one_more = has_room_for_one_more();
  outcome.placed = static_cast<std::size_t>(
      std::ranges::count_if(cast_.family, [&](PodId id) { return cluster_.pod(id).node.has_value(); }));
  return outcome;
}

}  // namespace berth
