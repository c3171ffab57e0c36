#include "advice/explain/plain_cause.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "advice/explain/amounts.h"
#include "base/text.h"
#include "sim/controllers/displacement.h"
#include "sim/workload_name.h"

namespace berth {
namespace {

using ConstraintKind = PodConstraint::Kind;

std::string words_on_substitutes(const ResourceShortage& shortage) {
  std::vector<std::string> parts;
  parts.reserve(shortage.substitutes.size());
  for (const auto& [name, free] : shortage.substitutes) {
    parts.push_back(fmt::format("{} {}", free, name));
  }
  return parts.empty() ? "" : fmt::format(" Free instead: {}.", fmt::join(parts, ", "));
}

/// `which` narrows the nodes down, and is empty or starts with a space.
std::string words_on(const ResourceShortage& shortage, std::string_view which = "") {
  using Kind = ResourceShortage::Kind;
  const std::string needs = "The pod needs " + spoken_need(shortage.resource, shortage.needed);
  const auto number = [&](Wide amount) { return amount > 0 ? spoken_number(shortage.resource, amount) : "none"; };
  if (shortage.most_allocatable == 0) {
    return fmt::format("{}, and no eligible node{} has any.{}", needs, which, words_on_substitutes(shortage));
  }
  const std::string narrowed =
      fmt::format("{}{}", shortage.providers < shortage.nodes ? " with that resource" : "", which);
  const std::string nodes = fmt::format("{} eligible nodes{}", shortage.providers, narrowed);
  if (shortage.providers == 1) {
    return fmt::format("{}. The only eligible node{}, {}, has {}.{}", needs, narrowed, shortage.roomiest_node,
                       shortage.kind == Kind::too_large ? number(shortage.most_allocatable) + " even when empty"
                                                        : number(shortage.most_free) + " free",
                       words_on_substitutes(shortage));
  }
  if (shortage.kind == Kind::too_large) {
    return fmt::format("{}. The largest of the {} has {}, even when empty.", needs, nodes,
                       number(shortage.most_allocatable));
  }
  if (shortage.kind == Kind::shortage) {
    return fmt::format("{}. The {} have {} free{}.{}", needs, nodes, number(shortage.free_in_sum),
                       shortage.free_in_sum > 0 ? " in total" : "", words_on_substitutes(shortage));
  }
  if (shortage.kind == Kind::fragmentation) {
    return fmt::format("{}. The {} have {} free in total, but no node has more than {}.", needs, nodes,
                       spoken_number(shortage.resource, shortage.free_in_sum, Rounding::nearest),
                       number(shortage.most_free));
  }
  return needs + ". The nodes with that much free lack another resource that the pod needs.";
}

std::string words_on(const NearLabel& label) {
  return fmt::format("{} {} {}.", counted(label.nodes, "node"), label.nodes == 1 ? "has" : "have",
                     api::Selector(api::Labels{label.found}).to_string());
}

/// Makes one sentence of a conflict: every node that meets its other constraints fails the one that is to blame.
class CauseWriter {
 public:
  CauseWriter(const ClusterState& cluster, PodId pod, const Explanation& explanation, const Diagnosis& diagnosis)
      : cluster_(cluster), pod_(pod), explanation_(explanation), diagnosis_(diagnosis), all_(diagnosis.conflict) {}

  [[nodiscard]] bool blames_taints() const {
    const auto says_where_it_belongs = [&](const PodConstraint& one) {
      const ResourceShortage* shortage = shortage_of(one);
      return one.kind == ConstraintKind::request ? shortage != nullptr && shortage->most_allocatable == 0
                                                 : one.kind <= ConstraintKind::resource_claim;
    };
    return has(ConstraintKind::taints) && std::ranges::all_of(all_, says_where_it_belongs);
  }

  [[nodiscard]] std::string sentence() const {
    const Decision& decision = explanation_.decision;
    if (!explanation_.was_tried || has(ConstraintKind::gang)) {
      return as_sentence(decision.gang_summary.empty() ? decision.message : decision.gang_summary);
    }
    if (all_.empty()) {
      return diagnosis_.scarcities.empty() ? as_sentence(decision.message) : words_on(diagnosis_.scarcities.front());
    }
    if (!diagnosis_.missing.empty() && (has(ConstraintKind::volume) || has(ConstraintKind::spread))) {
      return as_sentence(diagnosis_.missing.front());
    }
    if (blames_taints()) {
      return blaming(*std::ranges::find(all_, ConstraintKind::taints, &PodConstraint::kind));
    }
    if (std::string lack = lack_of_room(); !lack.empty()) {
      return lack;
    }
    const PodConstraint& blamed = *std::ranges::max_element(all_, {}, &PodConstraint::kind);
    if (all_.size() == 1 && blamed.kind == ConstraintKind::node_labels && !own_node()) {
      return fmt::format("No node is {}.{}", blamed.met_by, nearest_label());
    }
    return blaming(blamed);
  }

 private:
  [[nodiscard]] bool has(ConstraintKind kind) const { return std::ranges::count(all_, kind, &PodConstraint::kind) > 0; }

  [[nodiscard]] const ResourceShortage* shortage_of(const PodConstraint& constraint) const {
    const auto found = std::ranges::find(diagnosis_.scarcities, constraint.resource, &ResourceShortage::resource);
    return found != diagnosis_.scarcities.end() ? &*found : nullptr;
  }

  [[nodiscard]] std::optional<NodeId> own_node() const {
    const bool is_daemon = cluster_.pod(pod_).object.meta.owner->kind == api::WorkloadKind::daemon_set;
    return is_daemon ? node_of_daemon(cluster_, pod_) : std::nullopt;
  }

  [[nodiscard]] std::string nearest_label() const {
    return diagnosis_.near_labels.empty() ? "" : " " + words_on(diagnosis_.near_labels.front());
  }

  /// What the constraints other than these say of a node, after a space.
  template <typename IsLeftOut>
  [[nodiscard]] std::string which_nodes(const IsLeftOut& is_left_out) const {
    std::vector<std::string_view> parts;
    for (const PodConstraint& one : all_) {
      if (!is_left_out(one) && !one.met_by.empty()) {
        parts.push_back(one.met_by);
      }
    }
    return parts.empty() ? "" : fmt::format(" {}", fmt::join(parts, " and "));
  }

  [[nodiscard]] std::string lack_of_room() const {
    std::vector<std::string> needs;
    const ResourceShortage* first = nullptr;
    for (const PodConstraint& one : all_) {
      if (const ResourceShortage* shortage = shortage_of(one)) {
        first = first != nullptr ? first : shortage;
        needs.push_back(spoken_need(shortage->resource, shortage->needed));
      }
    }
    if (first == nullptr) {
      return "";
    }
    const std::string which = which_nodes([](const PodConstraint& one) { return one.kind == ConstraintKind::request; });
    return needs.size() == 1 ? words_on(*first, which)
                             : fmt::format("The pod needs {}, and no eligible node{} has all of that free.",
                                           fmt::join(needs, " and "), which);
  }

  /// The workload that is in the way, or else what the plugin has against a node.
  [[nodiscard]] std::string example_for(const PodConstraint& blamed) const {
    for (const NodeVerdict& verdict : explanation_.nodes) {
      const auto found = std::ranges::find(verdict.refusals, blamed.example, &Refusal::code);
      if (found != verdict.refusals.end() && own_node().value_or(verdict.node) == verdict.node) {
        return found->blocker ? ", for example by " + workload_of(cluster_.pod(*found->blocker).object.meta).to_string()
                              : ": " + found->detail;
      }
    }
    return "";
  }

  [[nodiscard]] std::string blaming(const PodConstraint& blamed) const {
    const bool is_of_eligible = has(ConstraintKind::taints) && blamed.kind != ConstraintKind::taints;
    const std::string example = blamed.example ? example_for(blamed) : "";
    if (const std::optional<NodeId> node = own_node()) {
      return as_sentence(
          fmt::format("The pod's node, {}, {}{}", cluster_.nodes().name(*node), blamed.failed_by, example));
    }
    const std::string nodes = fmt::format("{}node{}", is_of_eligible ? "eligible " : "",
                                          which_nodes([&](const PodConstraint& one) { return &one == &blamed; }));
    static constexpr auto opposites = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"cannot ", "can "}, {"lacks a ", "has a "}, {"has no ", "has a "}});
    for (const auto& [denial, claim] : opposites) {
      if (blamed.failed_by.starts_with(denial)) {
        return as_sentence(fmt::format("No {} {}{}{}", nodes, claim, blamed.failed_by.substr(denial.size()), example));
      }
    }
    return as_sentence(fmt::format("Every {} {}{}", nodes, blamed.failed_by, example));
  }

  const ClusterState& cluster_;
  PodId pod_;
  const Explanation& explanation_;
  const Diagnosis& diagnosis_;
  const std::vector<PodConstraint>& all_;
};

}  // namespace

std::string as_sentence(std::string_view text) {
  std::string sentence(text);
  // A name, such as default/web, keeps its case.
  if (const std::string_view word = text.substr(0, text.find(' '));
      !word.empty() && std::ranges::all_of(word, absl::ascii_islower)) {
    sentence.front() = absl::ascii_toupper(static_cast<unsigned char>(word.front()));
  }
  return text.ends_with('.') || text.ends_with('?') ? sentence : sentence + ".";
}

PlainCause find_plain_cause(const ClusterState& cluster, PodId pod, const Explanation& explanation,
                            const Diagnosis& diagnosis) {
  const CauseWriter writer(cluster, pod, explanation, diagnosis);
  PlainCause cause{.sentence = writer.sentence(), .blames_taints = writer.blames_taints()};
  for (const NearLabel& label : diagnosis.near_labels) {
    if (!cause.sentence.ends_with(words_on(label))) {
      cause.others.push_back(fmt::format("No node is labelled {}. {}",
                                         api::Selector(api::Labels{label.wanted}).to_string(), words_on(label)));
    }
  }
  std::ranges::transform(diagnosis.missing, std::back_inserter(cause.others), as_sentence);
  for (const ResourceShortage& shortage : diagnosis.scarcities) {
    if (std::ranges::count(diagnosis.conflict, shortage.resource, &PodConstraint::resource) == 0) {
      cause.others.push_back(words_on(shortage));
    }
  }
  std::erase(cause.others, cause.sentence);
  return cause;
}

}  // namespace berth
