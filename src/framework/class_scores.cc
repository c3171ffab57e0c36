#include "framework/class_scores.h"

#include <algorithm>

namespace berth {

void ClassScores::start(const NodeSet& nodes) {
  nodes_ = &nodes;
  column_ = {};
  count_ = 1;
  classes_.resize(std::max(classes_.size(), count_));
  classes_.front().raw = 0;
  classes_.front().nodes = nodes;
}

bool ClassScores::raise(std::size_t position, const NodeSet& by, double value) {
  classes_.resize(std::max(classes_.size(), count_ + 1));
  Class& from = classes_[position];
  Class& raised = classes_[count_];
  raised.nodes.grow(by.capacity());
  const auto [has_moved, has_left] = kernels::split(from.nodes.words(), by.words(), raised.nodes.words());
  raised.raw = from.raw + value;
  if (!has_left) {
    std::swap(from, raised);
  } else if (has_moved) {
    ++count_;
  }
  return has_left;
}

void ClassScores::add(const DomainLevels& counts, Rate rate) {
  const std::span<const DomainLevels::Level> levels = counts.levels();
  if (column_.empty() && count_ * (levels.size() + 1) > most_classes) {
    column_ = normaliser_.start(nodes_->capacity());
    for (const Class& one : std::span(classes_).first(count_)) {
      kernels::add_where(one.nodes, one.raw, column_);
    }
  }
  if (!column_.empty()) {
    add_to_column(counts, rate);
    return;
  }
  for (std::size_t position = count_; position-- > 0;) {
    const bool has_vacant = std::ranges::all_of(levels, [&](const DomainLevels::Level& level) {
      return raise(position, level.nodes, (static_cast<double>(level.pods) * rate.per_pod) + rate.base);
    });
    if (has_vacant && rate.base != 0) {
      raise(position, counts.topology().labelled(), rate.base);
    }
  }
}

void ClassScores::add_to_column(const DomainLevels& counts, Rate rate) {
  NodeSet& vacant = rest_ = counts.topology().labelled();
  for (const DomainLevels::Level& level : counts.levels()) {
    kernels::add_where(level.nodes, (static_cast<double>(level.pods) * rate.per_pod) + rate.base, column_);
    vacant -= level.nodes;
  }
  if (rate.base != 0) {
    kernels::add_where(vacant, rate.base, column_);
  }
}

kernels::Range ClassScores::range() const {
  if (!column_.empty()) {
    return normaliser_.range(*nodes_);
  }
  const auto [least, most] = std::ranges::minmax_element(std::span(classes_).first(count_), {}, &Class::raw);
  return {.min = least->raw, .max = most->raw};
}

Scores ClassScores::rescale(const kernels::Scale& scale, const NodeSet& feasible) {
  const bool has_rest = nodes_ != &feasible && !feasible.is_subset_of(*nodes_);
  if (has_rest) {
    (rest_ = feasible) -= *nodes_;
  }
  if (!column_.empty()) {
    const std::span<std::uint8_t> scores = normaliser_.rescale(scale);
    has_rest ? kernels::fill_where(rest_, 0, scores) : void();
    return {.by_node = scores};
  }
  raws_.assign((count_ + kernels::block_size - 1) / kernels::block_size * kernels::block_size, 0);
  std::ranges::transform(std::span(classes_).first(count_), raws_.begin(), &Class::raw);
  scaled_.resize(raws_.size());
  kernels::rescale(raws_, scale, scaled_);
  ranked_.clear();
  for (std::size_t position = 0; position < count_; ++position) {
    ranked_.push_back({.score = scaled_[position], .nodes = &classes_[position].nodes});
  }
  std::ranges::sort(ranked_, std::greater{}, [](const ScoreClass& one) { return std::pair(one.score, one.nodes); });
  if (has_rest) {
    ranked_.push_back({.score = 0, .nodes = &rest_});
  }
  return ranked_.front().score == ranked_.back().score ? Scores{.uniform = ranked_.front().score}
                                                       : Scores{.classes = ranked_};
}

}  // namespace berth
