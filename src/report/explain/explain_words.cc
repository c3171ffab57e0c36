#include "report/explain/explain_words.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "api/resources.h"
#include "base/text.h"

namespace berth::report {
namespace {

std::string describe_scarcity(const ResourceShortage& scarcity) {
  const std::string& name = scarcity.resource;
  const std::string needs =
      fmt::format("It needs {} {}", api::format_amount(name, scarcity.needed), name == api::pods ? "pod slot" : name);
  const std::string nodes = fmt::format("the {} that would otherwise take it", counted(scarcity.nodes, "node"));
  const auto amount = [&](Wide value) { return api::format_at_most(name, value); };
  switch (scarcity.kind) {
    case ResourceShortage::Kind::too_large:
      if (scarcity.most_allocatable == 0) {
        return fmt::format("{}. Of {}, none has any.", needs, nodes);
      }
      return fmt::format("Too large: {}. Of {}, the largest has {} when empty.", needs, nodes,
                         amount(scarcity.most_allocatable));
    case ResourceShortage::Kind::shortage:
      return fmt::format("Shortage: {}. Over {}, only {} is free in sum.", needs, nodes, amount(scarcity.free_in_sum));
    case ResourceShortage::Kind::fragmentation:
      return fmt::format("Fragmentation: {}. Over {}, {} is free in sum, but at most {} on one.", needs, nodes,
                         amount(scarcity.free_in_sum), amount(scarcity.most_free));
    case ResourceShortage::Kind::mismatch:
      break;
  }
  return fmt::format("Fragmentation: {}. The nodes with that much free lack something else that it needs.", needs);
}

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
             ? fmt::format("It ties with {}, and the seed chose.", name)
             : fmt::format("It beats {} by {}: {}.", name, chosen.total - other.total, fmt::join(parts, ", "));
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

std::vector<std::string> findings_of(const Diagnosis& diagnosis) {
  std::vector<std::string> lines;
  if (diagnosis.conflict.empty()) {
    lines.emplace_back("None of its own constraints is the cause: it would not fit without them either.");
  } else if (diagnosis.conflict.size() == 1) {
    lines.push_back(fmt::format("This alone rules out every node: {}.", diagnosis.conflict.front()));
  } else {
    lines.push_back(fmt::format("No node meets these together: {}.", fmt::join(diagnosis.conflict, "; ")));
  }
  for (const NearLabel& label : diagnosis.near_labels) {
    lines.push_back(fmt::format(R"(No node has the label {}: "{}". The nearest is {}: "{}", on {}.)",
                                label.wanted.first, label.wanted.second, label.found.first, label.found.second,
                                counted(label.nodes, "node")));
  }
  for (const std::string& sentence : diagnosis.missing) {
    lines.push_back(sentence.ends_with('?') ? sentence : sentence + ".");
  }
  std::ranges::transform(diagnosis.scarcities, std::back_inserter(lines), describe_scarcity);
  for (const SpreadCounts& counts : diagnosis.spread) {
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
