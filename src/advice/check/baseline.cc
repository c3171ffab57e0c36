#include "advice/check/baseline.h"

#include <algorithm>

#include "api/instance_type.h"

namespace berth::check {
namespace {

bool is_sized_node(const api::Object& object) {
  const auto* node = std::get_if<api::Node>(&object);
  return node != nullptr && !node->allocatable.empty();
}

bool could_describe_a_cluster(const api::Object& object) {
  const auto* pod = std::get_if<api::Pod>(&object);
  return is_sized_node(object) || (pod != nullptr && !pod->node_name.empty()) ||
         std::holds_alternative<api::PriorityClass>(object) || std::holds_alternative<api::RuntimeClass>(object);
}

}  // namespace

Baseline::Baseline(const api::Input& input, const std::string& pools_file, bool is_change_in_flags) {
  const bool is_by_hand = std::ranges::none_of(input.manifests, [](const api::Manifest& one) {
    return std::holds_alternative<api::Node>(one.object) && !one.is_applied();
  });
  std::set<std::pair<std::size_t, std::string>> seen;
  is_kept_.reserve(input.manifests.size());
  for (const api::Manifest& one : input.manifests) {
    const bool describes_cluster = is_by_hand && could_describe_a_cluster(one.object) &&
                                   seen.emplace(one.object.index(), api::meta_of(one.object).key()).second;
    const bool is_of_question =
        *one.origin.source == pools_file || api::get_custom<api::InstanceType>(one.object) != nullptr;
    is_kept_.push_back(!one.is_applied() || describes_cluster || is_of_question);
    if (!one.is_applied() && !is_of_question) {
      stored_sources_.insert(*one.origin.source);
    }
    if (!cluster_file_ && describes_cluster && is_sized_node(one.object)) {
      cluster_file_ = *one.origin.source;
    }
  }
  bool is_change_elsewhere = is_change_in_flags;
  for (std::size_t position = 0; position < is_kept_.size(); ++position) {
    is_change_elsewhere |= !is_kept_[position] && !is_cluster_file(*input.manifests[position].origin.source);
  }
  if (!is_change_elsewhere || (cluster_file_ && stored_sources_.contains(*cluster_file_))) {
    cluster_file_.reset();
  }
  for (std::size_t position = 0; position < is_kept_.size(); ++position) {
    const api::Origin& origin = input.manifests[position].origin;
    if (is_kept_[position] || is_cluster_file(*origin.source)) {
      is_kept_[position] = true;
    } else {
      changed_.push_back(origin);
    }
  }
}

api::Input Baseline::without_change(api::Input input, const std::set<WorkloadName>& applied) const {
  std::deque<api::Manifest> all = std::exchange(input.manifests, {});
  std::vector<api::Manifest> again;
  for (std::size_t position = 0; position < all.size(); ++position) {
    const auto* workload = std::get_if<api::Workload>(&all[position].object);
    if (workload != nullptr && !all[position].is_applied() && applied.contains(name_of(*workload))) {
      std::get<api::Workload>(again.emplace_back(all[position]).object).meta.uid.clear();
    }
    if (is_kept_[position]) {
      input.manifests.push_back(std::move(all[position]));
    }
  }
  std::ranges::move(again, std::back_inserter(input.manifests));
  std::erase_if(input.autoscalers, [](const api::Autoscaler& one) { return one.meta.uid.empty(); });
  input.autoscaler_positions.clear();
  input.not_judged.clear();
  return input;
}

}  // namespace berth::check
