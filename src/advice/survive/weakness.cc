#include "advice/survive/weakness.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "advice/explain/explain.h"
#include "advice/subject.h"
#include "base/json_text.h"

namespace berth {
namespace {

void advise_on_spreading(Weakness& weakness, const std::string& key) {
  const std::string_view label = key.empty() ? api::hostname_label : key;
  if (weakness.replicas == 1) {
    weakness.cause = "It has a single replica.";
    weakness.fix = fmt::format("Run two replicas, with a topologySpreadConstraint on {}.", label);
  } else {
    weakness.cause = fmt::format("All of its ready replicas are in {}.", weakness.fatal.front());
    weakness.fix = fmt::format("Add a topologySpreadConstraint on {}.", label);
  }
}

/// `pods` had a node before the outage that the cluster is now in.
void diagnose_stranded(SimulatedCluster& simulated, const Outage& outage, std::vector<PodId> pods, Weakness& weakness) {
  constexpr std::size_t largest_family = 100;
  const ClusterState& cluster = simulated.state();
  const std::vector<PodId> present = pods_of(cluster, weakness.workload);
  std::erase_if(pods, [&](PodId pod) { return !std::ranges::binary_search(present, pod) || cluster.pod(pod).node; });
  pods.resize(std::min(pods.size(), largest_family));
  if (pods.empty()) {
    return;
  }
  FixSubjects cast{.pod = pods.front(), .family = pods, .cohort = pods, .displaced = pods.size(), .is_what_if = true};
  for (const NodeId node : outage.nodes) {
    if (cluster.nodes().present().contains(node)) {
      cast.closed_nodes.push_back(cluster.nodes().name(node));
    }
  }
  const PodExplanation answer = examine_pod(simulated, simulated.scheduler(), cast.pod);
  if (answer.explanation.decision.node) {
    return;
  }
  weakness.cause = answer.cause.sentence;
  const auto fixes = advise(simulated, simulated.scheduler(), cast, answer, {});
  if (const auto fix =
          std::ranges::find_if(fixes, [](const auto& one) { return !one["harmful"].template get<bool>(); });
      fix != fixes.end()) {
    weakness.fix = as_sentence((*fix)["summary"].get<std::string>());
  } else if (std::ranges::count(answer.diagnosis.conflict, PodConstraint::Kind::volume, &PodConstraint::kind) > 0) {
    weakness.fix =
        "The volume cannot follow the pod. Keep the data on other replicas, or on storage that all nodes reach.";
  }
}

}  // namespace

std::vector<Weakness> find_weaknesses(const Survival& survival) {
  std::map<WorkloadName, Weakness> by_name;
  for (const Outage& outage : survival.outages) {
    for (const AffectedWorkload& hurt : outage.affected_workloads) {
      Weakness& weakness =
          by_name.try_emplace(hurt.workload, Weakness{.workload = hurt.workload, .replicas = hurt.replicas})
              .first->second;
      if (hurt.loses_every_replica) {
        weakness.fatal.push_back(outage.name);
      }
      if (hurt.not_rescheduled > 0) {
        weakness.stranding.push_back(outage.name);
        weakness.cause = weakness.cause.empty() ? as_sentence(hurt.message) : weakness.cause;
        weakness.most_stranded = std::max(weakness.most_stranded, hurt.not_rescheduled);
      }
    }
  }
  std::vector<Weakness> all;
  all.reserve(by_name.size());
  for (auto& [name, weakness] : by_name) {
    if (weakness.stranding.empty()) {
      advise_on_spreading(weakness, survival.key);
    }
    all.push_back(std::move(weakness));
  }
  std::ranges::stable_sort(all, std::greater{}, [](const Weakness& one) {
    return std::tuple(one.stays_down(), !one.is_only_single(), !one.fatal.empty(), one.most_stranded, one.replicas);
  });
  return all;
}

Result<> diagnose_weaknesses(SimulatedCluster& simulated, const Survival& survival, std::vector<Weakness>& weaknesses,
                             std::size_t most, const Sharing& sharing) {
  // A StatefulSet's pod is judged once its node is deleted, and any other before that.
  std::map<std::pair<std::string, bool>, std::vector<std::pair<Weakness*, std::vector<PodId>>>> by_outage;
  for (Weakness& weakness : std::span(weaknesses).first(std::min(most, weaknesses.size()))) {
    if (!weakness.stranding.empty()) {
      std::vector<PodId> placed = pods_of(simulated.state(), weakness.workload);
      std::erase_if(placed, [&](PodId pod) { return !simulated.state().pod(pod).node; });
      const bool is_stateful = weakness.workload.owner.kind == api::WorkloadKind::stateful_set;
      by_outage[{weakness.stranding.front(), is_stateful}].emplace_back(&weakness, std::move(placed));
    }
  }
  const std::vector replays(by_outage.begin(), by_outage.end());
  const auto diagnose = [&](std::size_t position) {
    const auto& [name, is_stateful] = replays[position].first;
    const Outage& outage = *std::ranges::find(survival.outages, name, &Outage::name);
    Json findings;
    replay_outage(simulated, survival.key, outage, is_stateful, [&] {
      for (const auto& [weakness, pods] : replays[position].second) {
        diagnose_stranded(simulated, outage, pods, *weakness);
        findings.push_back(Json::array({weakness->cause, weakness->fix}));
      }
    });
    return text_of(findings);
  };
  return run_trials(
      simulated.state(), replays.size(), sharing, diagnose, [&](std::size_t position, std::string_view text) {
        const Json findings = Json::parse(text);
        for (auto finding = findings.begin(); const auto& [weakness, pods] : replays[position].second) {
          std::tie(weakness->cause, weakness->fix) = (finding++)->get<std::pair<std::string, std::string>>();
        }
      });
}

}  // namespace berth
