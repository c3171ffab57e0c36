#include "plugins/dynamic_resources/device_index.h"

#include <algorithm>
#include <map>
#include <set>

namespace berth::plugins::devices {
namespace {

/// A slice with its devices.
struct SliceOffers {
  const api::ResourceSlice* slice;
  std::vector<Offer> offers;
};

/// What one node sees of a pool.
struct PoolView {
  Pool pool;
  std::vector<Offer> offers;
  bool has_binding_conditions = false;
};

using Slices = std::vector<const SliceOffers*>;

std::vector<NodeId> list_nodes(const ClusterState& cluster, const api::DeviceReach& reach) {
  std::vector<NodeId> nodes;
  if (reach.node_name.empty()) {
    std::ranges::copy(nodes_in_reach(cluster, reach), std::back_inserter(nodes));
  } else if (const std::optional<NodeId> node = cluster.nodes().find(reach.node_name)) {
    nodes.push_back(*node);
  }
  return nodes;
}

std::vector<api::Taint> taints_by_rules(const DeviceStore& table, const api::ResourceSlice& slice,
                                        const api::Device& device) {
  const auto admits = [](const std::string& wanted, const std::string& own) { return wanted.empty() || wanted == own; };
  std::vector<api::Taint> taints;
  for (const auto& [name, rule] : table.all<api::DeviceTaintRule>()) {
    if (rule.taint && (rule.has_selector || !table.features().has(api::Feature::taint_rules_need_selector)) &&
        admits(rule.driver, slice.driver) && admits(rule.pool, slice.pool) && admits(rule.device, device.name)) {
      taints.push_back(*rule.taint);
    }
  }
  return taints;
}

/// Works out what each node sees of one pool.
class PoolViewer {
 public:
  PoolViewer(const ClusterState& cluster, const std::vector<SliceOffers>& slices)
      : cluster_(cluster), features_(cluster.features()), slices_(slices) {}

  void add_to(std::vector<std::vector<PoolView>>& views) {
    std::ranges::for_each(slices_, [this](const SliceOffers& one) { note_reach(one); });
    for (auto& [node, slices] : by_node_) {
      std::ranges::copy(everywhere_, std::back_inserter(slices));
      if (std::optional<PoolView> view = view_from(node, slices)) {
        views[index(node)].push_back(std::move(*view));
      }
    }
    // Its counters alone offer nothing, but kube-scheduler has every node stumble over them if the pool is broken.
    const std::optional<PoolView> remote = everywhere_.empty() ? std::nullopt : view_from(std::nullopt, everywhere_);
    if (remote && (remote->pool.is_incomplete || !remote->pool.flaw.empty())) {
      for (const NodeId node : cluster_.nodes().present()) {
        views[index(node)].insert(views[index(node)].end(), by_node_.contains(node) ? 0 : 1, *remote);
      }
    }
  }

 private:
  void note_reach(const SliceOffers& one) {
    const api::ResourceSlice& slice = *one.slice;
    const bool has_counters = !slice.counter_sets.empty();
    if ((has_counters || slice.reaches_by_device) && !features_.has(api::Feature::dra_partitionable_devices)) {
      return;
    }
    if (has_counters && slice.devices.empty() && features_.has(api::Feature::dra_counters_everywhere)) {
      everywhere_.push_back(&one);
      return;
    }
    NodeSet by_device(slice.reaches_by_device ? cluster_.nodes().capacity() : 0);
    for (const Offer& offer : slice.reaches_by_device ? std::span(one.offers) : std::span<const Offer>()) {
      by_device |= device_reach_[offer.number] = nodes_in_reach(cluster_, offer.device->reach);
    }
    std::vector<NodeId> nodes = list_nodes(cluster_, slice.reach);
    std::ranges::copy(by_device, std::back_inserter(nodes));
    for (const NodeId node : nodes) {
      by_node_[node].push_back(&one);
    }
  }

  /// Nothing if all that the node reaches is of an earlier generation.
  [[nodiscard]] std::optional<PoolView> view_from(std::optional<NodeId> node, Slices near) const {
    const auto generation_of = [](const SliceOffers* one) { return one->slice->generation; };
    const std::int64_t generation = generation_of(std::ranges::max(near, {}, generation_of));
    std::erase_if(near, [&](const SliceOffers* one) { return generation_of(one) != generation; });
    const api::ResourceSlice& first = *near.front()->slice;
    const bool is_strict = features_.has(api::Feature::dra_skips_broken_pools);
    Slices whole = near;
    if (is_strict && std::ssize(near) != first.slices_in_pool) {
      if (std::ranges::any_of(slices_, [&](const SliceOffers& one) { return generation_of(&one) > generation; })) {
        return std::nullopt;
      }
      whole.clear();
      for (const SliceOffers& one : slices_) {
        whole.insert(whole.end(), generation_of(&one) == generation ? 1 : 0, &one);
      }
    }
    PoolView view{.pool = {.first = &first,
                           .revision = &devices_of(cluster_).revision(first),
                           .is_incomplete = std::ssize(whole) != first.slices_in_pool}};
    if (is_strict && view.pool.is_incomplete) {
      return view;
    }
    gather_devices(node, near, view);
    if (features_.has(api::Feature::dra_partitionable_devices)) {
      gather_counters(near, whole, view.pool);
    }
    return is_strict && !view.pool.flaw.empty() ? PoolView{.pool = std::move(view.pool)} : std::move(view);
  }

  void gather_devices(std::optional<NodeId> node, const Slices& near, PoolView& view) const {
    std::set<std::string_view> names;
    for (const SliceOffers* one : near) {
      for (const Offer& offer : one->offers) {
        if (!names.insert(offer.device->name).second && view.pool.flaw.empty()) {
          view.pool.flaw = "duplicate device name " + offer.device->name;
        }
        view.has_binding_conditions |= !offer.device->binding_conditions.success.empty();
        if (!one->slice->reaches_by_device || device_reach_.at(offer.number).contains(node.value())) {
          view.offers.push_back(offer);
        }
      }
    }
  }

  static void gather_counters(const Slices& near, const Slices& whole, Pool& pool) {
    std::set<std::string_view> sets;
    for (const SliceOffers* one : near) {
      for (const std::string& set : one->slice->counter_sets) {
        pool.flaw = sets.insert(set).second ? pool.flaw : "duplicate counter set name " + set;
      }
      pool.counters.fill_from(one->slice->counters);
    }
    for (const SliceOffers* one : whole) {
      std::ranges::copy_if(one->offers, std::back_inserter(pool.counter_users),
                           [](const Offer& offer) { return !offer.device->counters.empty(); });
    }
    for (const Offer& user : pool.counter_users) {
      for (const auto& [name, amount] : user.device->counters) {
        pool.flaw = pool.counters.contains(name) ? pool.flaw : fmt::format("counter {} not found", name);
      }
    }
  }

  const ClusterState& cluster_;
  const api::Features& features_;
  const std::vector<SliceOffers>& slices_;
  std::map<NodeId, Slices> by_node_;
  Slices everywhere_;
  std::map<std::size_t, NodeSet> device_reach_;  ///< By number, for the devices that say where they are.
};

NodeDevices stock_of(std::vector<PoolView>& views) {
  std::ranges::stable_partition(views, [](const PoolView& view) { return !view.has_binding_conditions; });
  NodeDevices stock;
  for (PoolView& view : views) {
    for (const Offer& offer : view.offers) {
      stock.offers.emplace_back(offer).pool = stock.pools.size();
    }
    stock.pools.emplace_back(std::move(view.pool)).end = stock.offers.size();
  }
  return stock;
}

}  // namespace

NodeSet nodes_in_reach(const ClusterState& cluster, const api::DeviceReach& reach) {
  if (reach.node_name.empty()) {
    return reach.on_all_nodes ? cluster.nodes().present() : cluster.matcher().select(reach.node_terms);
  }
  NodeSet nodes(cluster.nodes().capacity());
  if (const std::optional<NodeId> node = cluster.nodes().find(reach.node_name)) {
    nodes.insert(*node);
  }
  return nodes;
}

std::optional<bool> Test::passes(const Offer& offer) {
  answers_.resize(std::max(answers_.size(), offer.number + 1));
  Answer& answer = answers_[offer.number];
  if (answer == Answer::unasked) {
    const Result<bool> matches = selector_->matches(offer.slice->driver, *offer.device);
    answer = matches == true ? Answer::yes : Answer::no;
    answer = matches ? answer : Answer::error;
  }
  return answer == Answer::error ? std::nullopt : std::optional(answer == Answer::yes);
}

void DeviceIndex::refresh(const ClusterState& cluster) {
  const DeviceStore& table = devices_of(cluster);
  if (const std::uint64_t now = cluster.nodes().version() + table.version(); std::exchange(version_, now) == now) {
    return;
  }
  device_version_ = table.version();
  taints_.clear();
  const bool has_rules = !table.all<api::DeviceTaintRule>().empty();
  std::map<std::pair<std::string_view, std::string_view>, std::vector<SliceOffers>> pools;
  std::size_t number = 0;
  for (const auto& [name, slice] : table.all<api::ResourceSlice>()) {
    SliceOffers& one = pools[{slice.driver, slice.pool}].emplace_back(SliceOffers{.slice = &slice});
    for (const api::Device& device : slice.devices) {
      one.offers.push_back({.slice = &slice, .device = &device, .number = number++, .taints = &device.taints});
      if (has_rules) {
        std::vector<api::Taint>& all = taints_.emplace_back(taints_by_rules(table, slice, device));
        std::ranges::copy(device.taints, std::back_inserter(all));
        one.offers.back().taints = &all;
      }
    }
  }
  std::vector<std::vector<PoolView>> views(cluster.nodes().capacity());
  for (const auto& [name, slices] : pools) {
    PoolViewer(cluster, slices).add_to(views);
  }
  stocks_.resize(views.size());
  std::ranges::transform(views, stocks_.begin(), stock_of);
}

std::shared_ptr<Test> DeviceIndex::test_for(const std::string& source) {
  auto [test, hit] = tests_.lookup(source, device_version_);
  test = hit ? test : std::make_shared<Test>(source);
  return test;
}

}  // namespace berth::plugins::devices
