#include "advice/check/check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "advice/explain/explain.h"
#include "advice/subject.h"
#include "advice/survive/weakness.h"
#include "base/text.h"
#include "sim/autoscalers/scale_down.h"

namespace berth::check {
namespace {

enum class Harm : std::uint8_t {
  pending,
  stuck_rollout,
  not_created,
  not_running,
  lost,
  broken_budget,
  blocked_drain,
  lost_tolerance,
  no_daemons,
  preempted,
  no_tolerance,
  fewer_daemons,
};

/// The pods that each workload wants, and that do not run.
std::map<WorkloadName, std::int64_t> missing_pods(const Side& side) {
  std::map<WorkloadName, std::int64_t> counts;
  for (const Pending& one : side.plan.pending) {
    ++counts[workload_of(side.cluster.state().pod(one.pod).object.meta)];
  }
  for (const UncreatedPods& pods : side.plan.shortfalls.not_created) {
    counts[pods.workload] += static_cast<std::int64_t>(pods.count);
  }
  for (const FailedPod& pod : side.plan.shortfalls.not_running) {
    ++counts[pod.workload];
  }
  return counts;
}

std::map<WorkloadName, std::int64_t> placed_pods(const Side& side) {
  std::map<WorkloadName, std::int64_t> counts;
  for (const PodId pod : side.cluster.state().all_pods()) {
    if (const PodRecord& record = side.cluster.state().pod(pod); record.node) {
      ++counts[workload_of(record.object.meta)];
    }
  }
  return counts;
}

/// The type and the capacity type of each.
std::multiset<std::pair<std::string, std::string>> unpriced_nodes(const SimulatedCluster& cluster) {
  std::multiset<std::pair<std::string, std::string>> kinds;
  for (const NodeId node : cluster.state().nodes().present()) {
    if (const scaling::NodeSummary one = cluster.autoscaling().summary_of(node); !one.price) {
      kinds.emplace(one.instance_type, one.capacity_type);
    }
  }
  return kinds;
}

std::string first_few(const std::vector<std::string>& names) {
  constexpr std::size_t most_named = 3;
  return fmt::format("{}{}", fmt::join(std::span(names).first(std::min(names.size(), most_named)), ", "),
                     names.size() > most_named ? fmt::format(" and {} more", names.size() - most_named) : "");
}

class Comparison {
 public:
  Comparison(const Side& before, const Side& after, const api::Origin& fallback, const Thoroughness& thoroughness)
      : before_(before),
        after_(after),
        fallback_(fallback),
        thoroughness_(thoroughness),
        placed_before_(placed_pods(before)) {}

  Result<std::vector<lint::Finding>> findings() && {
    find_worse_workloads();
    BERTH_TRY(add_pending());
    add_shortfalls();
    add_departed_daemons();
    std::ranges::for_each(after_.plan.rollouts, [this](const Rollout& one) { add_if_unfit_later(one); });
    add_victims();
    add_displaced();
    BERTH_TRY(add_outages());
    add_lint();
    std::ranges::stable_sort(findings_, std::greater{}, [](const lint::Finding& one) { return one.rule->level; });
    return std::move(findings_);
  }

 private:
  lint::Finding& add(Harm harm, std::string object, std::string message, const api::Origin& origin) {
    return findings_.emplace_back(lint::Finding{.rule = &rules()[index(harm)],
                                                .file = *origin.source,
                                                .line = origin.line,
                                                .object = std::move(object),
                                                .message = std::move(message)});
  }

  lint::Finding& add(Harm harm, const WorkloadName& workload, std::string message) {
    return add(harm, workload.to_string(), std::move(message), origin_of(workload));
  }

  [[nodiscard]] api::Origin origin_of(const WorkloadName& workload) const {
    const api::Manifest* manifest = find_in(after_.cluster.manifests().workloads(), workload);
    if (manifest != nullptr && manifest->is_applied()) {
      return manifest->origin;
    }
    const std::optional<PodId> bare =
        workload.is_pod() ? after_.cluster.state().find_pod(workload.namespace_name + "/" + workload.owner.name)
                          : std::nullopt;
    const std::optional<Manifests::Written> written = bare ? after_.cluster.written(*bare) : std::nullopt;
    return written ? written->origin : fallback_;
  }

  /// Of the workload that preempts the pod, if one does.
  [[nodiscard]] api::Origin origin_of_eviction(const std::string& pod) const {
    const WorkloadName* preemptor = find_in(preemptors_, pod);
    return preemptor != nullptr ? origin_of(*preemptor) : fallback_;
  }

  void find_worse_workloads() {
    std::map<WorkloadName, std::int64_t> placed = placed_pods(after_);
    std::map<WorkloadName, std::int64_t> missing_before = missing_pods(before_);
    for (const auto& [workload, count] : missing_pods(after_)) {
      const std::int64_t* had = find_in(placed_before_, workload);
      if (count > missing_before[workload] || (had != nullptr && placed[workload] < *had)) {
        worse_.insert(workload);
      }
    }
    for (const Rollout& rollout : after_.plan.rollouts) {
      const auto was_stuck = [&](const Rollout& one) { return one.workload == rollout.workload && one.is_stuck; };
      if (rollout.is_stuck && std::ranges::none_of(before_.plan.rollouts, was_stuck)) {
        stuck_[rollout.workload] = fmt::format("The rollout stalls, with {} updated and {} still on the old version.",
                                               counted(rollout.updated, "pod"), rollout.outdated);
        worse_.insert(rollout.workload);
      }
    }
  }

  Result<> add_pending() {
    const ClusterState& state = after_.cluster.state();
    const auto workload_of_pod = [&](PodId pod) { return workload_of(state.pod(pod).object.meta); };
    std::vector<PendingCase> cases = gather_cases(after_.plan, state);
    keep_pods(cases, [&](PodId pod) { return worse_.contains(workload_of_pod(pod)); });
    BERTH_TRY(examine_cases(after_.cluster, after_.cluster.scheduler(), after_.plan, cases, thoroughness_));
    for (const PendingCase& one : cases) {
      const WorkloadName workload = workload_of_pod(one.pods.front());
      const auto stuck = stuck_.extract(workload);
      const std::string count =
          fmt::format("{} {} Pending.", counted(one.pods.size(), "pod"), one.pods.size() == 1 ? "stays" : "stay");
      lint::Finding& finding = add(stuck ? Harm::stuck_rollout : Harm::pending, workload,
                                   fmt::format("{} {}", stuck ? stuck.mapped() : count, one.why()));
      if (const std::size_t behind = after_.plan.shortfalls.of(workload).pods_not_created();
          behind > 0 && !stuck && !explained_.contains(workload)) {
        finding.message += fmt::format(" The workload is short of {} too.", counted(behind, "more pod"));
      }
      if (one.answer && !one.answer->fixes.empty()) {
        finding.fix = as_sentence(one.answer->fixes.front()["summary"].get<std::string>());
      }
      explained_.insert(workload);
    }
    for (const auto& [workload, message] : stuck_) {
      add(Harm::stuck_rollout, workload, message);
      explained_.insert(workload);
    }
    return {};
  }

  void add_shortfalls() {
    std::set<WorkloadName> failing;
    for (const FailedPod& pod : after_.plan.shortfalls.not_running) {
      if (worse_.contains(pod.workload) && failing.insert(pod.workload).second) {
        add(Harm::not_running, pod.workload,
            fmt::format("{} goes to {} and cannot start. {}: {}", pod.pod, pod.node, pod.failure.reason,
                        pod.failure.message));
        explained_.insert(pod.workload);
      }
    }
    for (const auto& [workload, count, refusal] : after_.plan.shortfalls.not_created) {
      if (worse_.contains(workload) && (!refusal.empty() || !explained_.contains(workload))) {
        add(Harm::not_created, workload,
            fmt::format("{} {} not created: {}", counted(count, "pod"), count == 1 ? "is" : "are",
                        refusal.empty() ? "the controller waits for other pods to be Ready." : refusal));
      }
    }
  }

  /// A DaemonSet that selects no node lacks no pod, so nothing else would tell of a slip in its selector.
  void add_departed_daemons() {
    const ClusterState& before = before_.cluster.state();
    const std::set<std::string> deleted(after_.plan.deleted.begin(), after_.plan.deleted.end());
    std::map<WorkloadName, std::set<std::string>> left;
    for (const std::string& key : deleted) {
      if (const std::optional<PodId> pod = before.find_pod(key);
          pod && before.pod(*pod).node && before.pod(*pod).shape->owner->kind == api::WorkloadKind::daemon_set) {
        left[workload_of(before.pod(*pod).object.meta)].insert(before.nodes().name(*before.pod(*pod).node));
      }
    }
    const ClusterState& after = after_.cluster.state();
    for (auto& [workload, nodes] : left) {
      const std::vector<PodId> pods = pods_of(after, workload);
      std::erase_if(nodes, [&](const std::string& name) { return !after.nodes().find(name); });
      for (const PodId pod : pods) {
        after.pod(pod).node ? void(nodes.erase(after.nodes().name(*after.pod(pod).node))) : void();
      }
      if (!nodes.empty() && !worse_.contains(workload)) {
        add(pods.empty() ? Harm::no_daemons : Harm::fewer_daemons, workload,
            fmt::format("It no longer runs on {}{}: {}.", counted(nodes.size(), "node"),
                        pods.empty() ? ", and has no pod left" : "", first_few({nodes.begin(), nodes.end()})));
      }
    }
  }

  /// Under OnDelete no pod is replaced now, so a template that fits nowhere would show only at the next eviction.
  void add_if_unfit_later(const Rollout& rollout) {
    constexpr std::size_t most_tried = 100;
    if (rollout.is_stuck || rollout.outdated == 0 || worse_.contains(rollout.workload)) {
      return;
    }
    SimulatedCluster& cluster = after_.cluster;
    const std::vector<PodId> pods = pods_of(cluster.state(), rollout.workload);
    for (const PodId pod : std::span(pods).first(std::min(pods.size(), most_tried))) {
      const Result<api::Pod> next = cluster.replacement_of(pod);
      if (!next) {
        add(Harm::not_created, rollout.workload,
            "Its pods are not replaced now, and the next replacement would be refused: " + next.error().message);
        return;
      }
      const Transaction undone(cluster.state().journal());
      cluster.state().update_pod(pod, *next);
      cluster.state().unplace(pod);
      if (!cluster.other_schedulers().serve(*next) && !scaling::place_or_provide(cluster, {pod}).empty() &&
          !cluster.scheduler().decide(pod).post_filter.preemption) {
        add(Harm::pending, rollout.workload,
            fmt::format("Its pods are not replaced now, but the replacement of {} would stay Pending. {}",
                        next->meta.name, examine_pod(cluster, cluster.scheduler(), pod).cause.sentence));
        return;
      }
    }
  }

  void add_victims() {
    const std::vector<std::string> listed = before_.plan.victims();
    const std::set<std::string> earlier(listed.begin(), listed.end());
    std::map<WorkloadName, std::vector<std::string>> by_preemptor;
    const auto note = [&](const WorkloadName& preemptor, const std::vector<std::string>& victims) {
      for (const std::string& victim : victims) {
        preemptors_.try_emplace(victim, preemptor);
        earlier.contains(victim) ? void() : by_preemptor[preemptor].push_back(victim);
      }
    };
    for (const Placement& one : after_.plan.placed) {
      note(workload_of(after_.cluster.state().pod(one.pod).object.meta), one.victims);
    }
    std::ranges::for_each(after_.plan.completed, [&](const CompletedPod& hook) { note(hook.workload, hook.victims); });
    for (const auto& [workload, victims] : by_preemptor) {
      add(Harm::preempted, workload,
          fmt::format("It preempts {}: {}.", counted(victims.size(), "running pod"), first_few(victims)));
    }
  }

  void add_displaced() {
    const ScenarioResult& earlier = before_.plan.scenario_result;
    const ScenarioResult& now = after_.plan.scenario_result;
    std::set<std::string_view> displaced_before;
    std::ranges::for_each(earlier.displaced, [&](const auto& one) { displaced_before.insert(one.pod); });
    for (const ScenarioResult::Displaced& pod : now.displaced) {
      if (pod.eviction_outcome == EvictionOutcome::lost && !displaced_before.contains(pod.pod)) {
        add(Harm::lost, pod.pod,
            fmt::format("The pod on {} would be evicted ({}), and nothing would recreate it.", pod.node, pod.cause),
            origin_of_eviction(pod.pod));
      }
    }
    for (const auto& [budget, victims] : now.broken_budgets) {
      if (!earlier.broken_budgets.contains(budget)) {
        add(Harm::broken_budget, budget,
            fmt::format("Preemption evicts {}, which this disruption budget does not allow.", first_few(victims)),
            origin_of_eviction(victims.front()));
      }
    }
    for (const Blocked& pod : now.blocked) {
      add(Harm::blocked_drain, pod.pod,
          fmt::format("The budget {} blocks the drain of {}: {}.", pod.budget, pod.node, pod.reason), fallback_);
    }
  }

  Result<> add_outages() {
    std::map<WorkloadName, Weakness> earlier;
    for (Weakness& one : find_weaknesses(before_.survival)) {
      earlier[one.workload] = std::move(one);
    }
    std::vector<Weakness> weaknesses = find_weaknesses(after_.survival);
    std::erase_if(weaknesses, [&](const Weakness& one) {
      const Weakness* was = find_in(earlier, one.workload);
      return was != nullptr && one.fatal.size() <= was->fatal.size() && one.stranding.size() <= was->stranding.size() &&
             one.most_stranded <= was->most_stranded;
    });
    BERTH_TRY(
        diagnose_weaknesses(after_.cluster, after_.survival, weaknesses, thoroughness_.most, thoroughness_.sharing));
    for (const Weakness& one : weaknesses) {
      const bool is_new = !placed_before_.contains(one.workload);
      std::string harm =
          one.fatal.empty() ? "" : fmt::format("Losing {} takes down every replica. ", one.fatal.front());
      if (!one.stranding.empty()) {
        harm += fmt::format("Losing {} leaves up to {} of {} without a node. ", one.stranding.front(),
                            one.most_stranded, counted(one.replicas, "pod"));
      }
      add(is_new ? Harm::no_tolerance : Harm::lost_tolerance, one.workload, harm + one.cause).fix = one.fix;
    }
    return {};
  }

  /// A message may hold a count that the change alters, so findings are matched by their rule and object.
  void add_lint() {
    std::map<std::pair<const lint::Rule*, std::string>, std::ptrdiff_t> earlier;
    std::ranges::for_each(before_.lint.findings, [&](const lint::Finding& one) { ++earlier[{one.rule, one.object}]; });
    for (const lint::Finding& one : after_.lint.findings) {
      if (--earlier[{one.rule, one.object}] < 0) {
        findings_.push_back(one);
        findings_.back().message = as_sentence(one.message);
      }
    }
  }

  const Side& before_;
  const Side& after_;
  const api::Origin& fallback_;
  const Thoroughness& thoroughness_;
  std::map<WorkloadName, std::int64_t> placed_before_;
  std::set<WorkloadName> worse_;
  std::set<WorkloadName> explained_;  ///< A finding says what their controllers wait for.
  std::map<WorkloadName, std::string> stuck_;
  std::map<std::string, WorkloadName> preemptors_;  ///< By victim.
  std::vector<lint::Finding> findings_;
};

}  // namespace

std::span<const lint::Rule> rules() {
  using enum lint::Rule::Level;
  static constexpr auto by_harm = std::to_array<lint::Rule>({
      {"pending", error, true, "More of a workload's pods stay Pending"},
      {"stuck-rollout", error, true, "A rollout does not finish"},
      {"not-created", error, true, "The API server refuses a workload's pods"},
      {"not-running", error, true, "A pod gets a node, and cannot start there"},
      {"lost-pod", error, true, "A running pod is evicted, and nothing replaces it"},
      {"broken-budget", error, true, "Preemption breaks a disruption budget"},
      {"blocked-drain", error, true, "A disruption budget blocks a drain"},
      {"lost-tolerance", error, true, "An outage hurts a workload more than before"},
      {"no-daemon-pods", error, true, "A DaemonSet loses all of its pods"},
      {"preemption", warning, true, "Running pods are evicted to make room"},
      {"no-tolerance", warning, true, "An outage hurts a new workload"},
      {"fewer-daemon-pods", warning, true, "A DaemonSet leaves some of its nodes"},
  });
  return by_harm;
}

api::Origin flags_origin() { return {.source = std::make_shared<const std::string>("<flags>"), .line = 1}; }

std::size_t Report::count(lint::Rule::Level level) const {
  return static_cast<std::size_t>(
      std::ranges::count(review.findings, level, [](const lint::Finding& one) { return one.rule->level; }));
}

Result<Report> compare(const Side& before, const Side& after, const api::Origin& fallback,
                       const Thoroughness& thoroughness) {
  const scaling::Fleet& earlier = before.cluster.autoscaling().fleet();
  const scaling::Fleet& fleet = after.cluster.autoscaling().fleet();
  const auto gain = [](std::size_t from, std::size_t to) { return to - std::min(from, to); };
  auto findings = Comparison(before, after, fallback, thoroughness).findings();
  BERTH_TRY(findings);
  return Report{.review = {.findings = std::move(*findings)},
                .placed = gain(before.plan.pods_placed(), after.plan.pods_placed()),
                .new_nodes = gain(earlier.launch_count(), fleet.launch_count()),
                .pending_before = before.plan.pending.size(),
                .has_prices = fleet.has_prices(),
                .is_bill_known = unpriced_nodes(before.cluster) == unpriced_nodes(after.cluster),
                .price_before = earlier.price().per_hour,
                .price_after = fleet.price().per_hour,
                .unpriced = fleet.price().unpriced};
}

}  // namespace berth::check
