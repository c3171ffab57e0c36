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

Baseline::Baseline(const api::Input& input, const std::string& pools_file) {
  std::set<std::pair<std::size_t, std::string>> seen;
  is_kept_.reserve(input.manifests.size());
  for (const api::Manifest& one : input.manifests) {
    const bool describes_cluster =
        could_describe_a_cluster(one.object) && seen.emplace(one.object.index(), api::meta_of(one.object).key()).second;
    is_kept_.push_back(!one.is_applied() || describes_cluster || *one.origin.source == pools_file ||
                       api::get_custom<api::InstanceType>(one.object) != nullptr);
    if (one.is_applied() && describes_cluster && is_sized_node(one.object)) {
      cluster_files_.insert(*one.origin.source);
    }
  }
  bool is_change_elsewhere = false;
  for (std::size_t position = 0; position < is_kept_.size(); ++position) {
    const api::Manifest& one = input.manifests[position];
    is_change_elsewhere = is_change_elsewhere || (!is_kept_[position] && !cluster_files_.contains(*one.origin.source));
  }
  if (!is_change_elsewhere) {
    cluster_files_.clear();
  }
  for (std::size_t position = 0; position < is_kept_.size(); ++position) {
    const api::Origin& origin = input.manifests[position].origin;
    if (is_kept_[position] || cluster_files_.contains(*origin.source)) {
      is_kept_[position] = true;
    } else {
      changed_.push_back(origin);
    }
  }
}

api::Input Baseline::without_change(api::Input input) const {
  std::deque<api::Manifest> all = std::exchange(input.manifests, {});
  for (std::size_t position = 0; position < all.size(); ++position) {
    if (is_kept_[position]) {
      input.manifests.push_back(std::move(all[position]));
    }
  }
  std::erase_if(input.autoscalers, [](const api::Autoscaler& one) { return one.meta.uid.empty(); });
  input.autoscaler_positions.clear();
  input.not_judged.clear();
  return input;
}

}  // namespace berth::check
