#include "report/explain/explain_words.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"

namespace berth::report {
namespace {

std::string describe_lead(const NodeVerdict& chosen, const NodeVerdict& other, const ClusterState& cluster) {
  std::vector<PluginScore> gaps;
  for (std::size_t position = 0; position < chosen.scores.size(); ++position) {
    if (const std::int64_t gap = chosen.scores[position].score - other.scores[position].score; gap != 0) {
      gaps.push_back({.plugin = chosen.scores[position].plugin, .score = gap});
    }
  }
  std::ranges::stable_sort(gaps, std::greater{}, &PluginScore::score);
  std::vector<std::string> parts;
  std::ranges::transform(gaps, std::back_inserter(parts),
                         [](const PluginScore& gap) { return fmt::format("{} {:+}", gap.plugin, gap.score); });
  const std::string& name = cluster.nodes().name(other.node);
  if (chosen.total < other.total) {
    return fmt::format("{} scores higher, but the pod is nominated to {}.", name, cluster.nodes().name(chosen.node));
  }
  return chosen.total == other.total
             ? fmt::format("That node has the same score as {}.", name)
             : fmt::format("That node beats {} by {}: {}.", name, chosen.total - other.total, fmt::join(parts, ", "));
}

}  // namespace

std::string_view name_of(ResourceShortage::Kind kind) {
  static constexpr std::array<std::string_view, 4> names{"tooLarge", "shortage", "fragmentation", "fragmentation"};
  return names.at(index(kind));
}

std::string list_counts(const SpreadCounts& counts) {
  constexpr std::size_t most_domains = 8;
  if (counts.by_domain.size() > most_domains) {
    const auto [emptiest, fullest] =
        std::ranges::minmax_element(counts.by_domain, {}, [](const auto& domain) { return domain.second; });
    return fmt::format("from {}:{} to {}:{}, over {} domains", emptiest->first, emptiest->second, fullest->first,
                       fullest->second, counts.by_domain.size());
  }
  std::vector<std::string> parts;
  parts.reserve(counts.by_domain.size());
  for (const auto& [domain, count] : counts.by_domain) {
    parts.push_back(fmt::format("{}:{}", domain, count));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string pods_of(const PendingCase& one, const ClusterState& cluster) {
  return cluster.pod(one.pods.front()).object.meta.key() +
         (one.pods.size() > 1 ? fmt::format(" and {} more like it", one.pods.size() - 1) : "");
}

std::string count_pending(const std::vector<PendingCase>& cases, const ClusterState& cluster) {
  std::set<WorkloadName> workloads;
  std::size_t pods = 0;
  for (const PendingCase& one : cases) {
    workloads.insert(workload_of(cluster.pod(one.pods.front()).object.meta));
    pods += one.pods.size();
  }
  return fmt::format("{} of {} {} Pending.", counted(pods, "pod"), counted(workloads.size(), "workload"),
                     pods == 1 ? "is" : "are");
}

std::string count_left_to_others(const ReportContext& scene) {
  std::set<std::string_view> schedulers;
  std::size_t pods = 0;
  for (const PodId id : scene.cluster().all_pods()) {
    const PodRecord& pod = scene.cluster().pod(id);
    if (!pod.node && (scene.only_namespace.empty() || scene.only_namespace == pod.object.meta.namespace_name) &&
        pod.object.spec->handling->gates.empty() && pod.object.spec->handling->unsupported_needs.empty() &&
        scene.simulated.other_schedulers().serve(pod.object)) {
      schedulers.insert(pod.object.spec->handling->scheduler_name);
      ++pods;
    }
  }
  return pods == 0 ? ""
                   : fmt::format("{} {} for the scheduler {}. If nothing happens, check that it is running.",
                                 counted(pods, "pod"), pods == 1 ? "waits" : "wait", fmt::join(schedulers, " or "));
}

std::string age_of(const PendingCase& one, const ClusterState& cluster) {
  api::Time oldest = api::not_yet;
  for (const PodId id : one.pods) {
    const api::Meta& meta = cluster.pod(id).object.meta;
    oldest = meta.uid.empty() ? oldest : std::min(oldest, meta.created);
  }
  if (oldest > cluster.date()) {
    return "-";
  }
  const api::Time seconds = cluster.date() - oldest;
  for (const auto& [size, unit] : {std::pair(86'400, 'd'), std::pair(3600, 'h'), std::pair(60, 'm')}) {
    if (seconds / size >= 2) {
      return fmt::format("{}{}", seconds / size, unit);
    }
  }
  return fmt::format("{}s", seconds);
}

std::vector<std::string> other_findings(const PodExplanation& answer) {
  std::vector<std::string> lines = answer.cause.others;
  for (const SpreadCounts& counts : answer.diagnosis.spread) {
    if (!counts.by_domain.empty()) {
      lines.push_back(fmt::format("Its pods by {}: {}.", counts.constraint.topology_key, list_counts(counts)));
    }
  }
  return lines;
}

std::vector<std::string> leads_of(const PodExplanation& answer, const ClusterState& cluster) {
  constexpr std::size_t most_rivals = 3;
  const std::vector<const NodeVerdict*> ranked = answer.ranking();
  std::vector<std::string> lines;
  for (std::size_t place = 1; place < ranked.size() && place <= most_rivals; ++place) {
    lines.push_back(describe_lead(*ranked.front(), *ranked[place], cluster));
  }
  return lines;
}

}  // namespace berth::report
