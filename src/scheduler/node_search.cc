#include "scheduler/node_search.h"

#include <algorithm>
#include <ranges>

namespace berth {

bool NodeSearch::can_bound(std::span<const Scored> scored) {
  return std::ranges::all_of(
      scored, [](const Scored& one) { return one.scores.by_node.empty() || one.scores.edition != Edition::none; });
}

std::span<kernels::WordTop> NodeSearch::recall_tops(const ResourceTable& table, std::size_t words) {
  const bool is_kept = std::ranges::count(std::views::keys(editions_), Edition::single_use) == 0;
  const auto [tops, hit] = is_kept ? kept_.lookup(editions_) : decltype(kept_)::Found{single_use_, false};
  tops.seen = hit ? tops.seen : 0;
  if (const kernels::Blocks changed = table.catch_up_or_sweep(tops.seen); changed.size() == table.all_blocks().size()) {
    tops.by_word.assign(words, {});
  } else {
    for (const std::size_t block : changed) {
      tops.by_word[block * kernels::block_size / NodeSet::word_size] = {};
    }
  }
  return tops.by_word;
}

NodeId NodeSearch::find(const CycleState& cycle, std::span<const Scored> scored, const NodeSet& feasible) {
  columns_.clear();
  editions_.clear();
  stages_.clear();
  for (const auto& [scorer, scores] : scored) {
    if (!scores.by_node.empty()) {
      columns_.push_back({.scores = scores.by_node.data(), .weight = scorer->weight});
      editions_.emplace_back(scores.edition, scorer->weight);
    } else if (!scores.classes.empty()) {
      stages_.push_back({.classes = scores.classes, .weight = scorer->weight});
    }
  }
  const std::size_t words = feasible.words().size();
  const std::span<kernels::WordTop> tops = recall_tops(cycle.cluster.resources(), words);
  tops_ = tops;
  ceiling_ = kernels::update_tops(columns_, feasible, tops);
  std::int32_t most = ceiling_;
  for (Stage& stage : std::views::reverse(stages_)) {
    stage.most_after = std::exchange(most, most + (stage.weight * stage.classes.front().score));
  }
  narrowed_.resize(std::max(narrowed_.size(), stages_.size()));
  start_ = cycle.seed % words;
  leaders_ = {};
  descend(0, feasible, 0);
  const std::span<const std::uint64_t> bits(&leaders_.nodes.bits, 1);
  const std::size_t lane = kernels::find_bit(bits, cycle.seed / words % kernels::count_bits(bits));
  return static_cast<NodeId>((leaders_.nodes.position * NodeSet::word_size) + lane);
}

void NodeSearch::descend(std::size_t stage, const NodeSet& nodes, std::int32_t sum) {
  if (stage == stages_.size()) {
    const kernels::Leaders found =
        kernels::find_leaders(columns_, nodes, tops_, start_, std::max(-1, leaders_.sum - sum), ceiling_);
    if (found.nodes.bits != 0) {
      leaders_ = {.sum = sum + found.sum, .nodes = found.nodes};
    }
    return;
  }
  const auto& [classes, weight, most_after] = stages_[stage];
  for (const ScoreClass& one : classes) {
    const std::int32_t with_it = sum + (weight * one.score);
    if (with_it + most_after <= leaders_.sum) {
      return;
    }
    if (stage == 0) {
      descend(1, *one.nodes, with_it);
    } else if (nodes.intersects(*one.nodes)) {
      descend(stage + 1, (narrowed_[stage] = nodes) &= *one.nodes, with_it);
    }
  }
}

}  // namespace berth
