#include "plugins/priority_sort/priority_sort.h"

namespace berth::plugins {
namespace {

class PrioritySort final : public QueueSort {
 public:
  [[nodiscard]] Rank rank(const PodRecord& pod) const override { return rank_by_priority(pod); }
};

}  // namespace

std::unique_ptr<Plugin> make_priority_sort(const api::Field& /*args*/) { return std::make_unique<PrioritySort>(); }

}  // namespace berth::plugins
