#pragma once

#include <deque>

#include "base/slot_cache.h"
#include "plugins/dynamic_resources/device_store.h"
#include "plugins/dynamic_resources/selector.h"
#include "state/cluster_state.h"

namespace berth::plugins::devices {

struct Offer {
  const api::ResourceSlice* slice;
  const api::Device* device;
  std::size_t number;                               ///< Among all the devices of the cluster.
  const std::vector<api::Taint>* taints = nullptr;  ///< Its own, and those of DeviceTaintRules.
  std::size_t pool = 0;                             ///< Among the node's.
};

/// The slices of one pool that a node can reach, of the newest generation among them.
struct Pool {
  const api::ResourceSlice* first;
  const std::uint64_t* revision;
  std::size_t end = 0;  ///< Of its devices in the node's offers.
  bool is_incomplete = false;
  std::string flaw;  ///< Why it is invalid, if it is.
  api::ResourceList counters;
  std::vector<Offer> counter_users;  ///< The devices that draw on those, on whichever node.
};

struct NodeDevices {
  std::vector<Pool> pools;
  std::vector<Offer> offers;  ///< By driver, pool and slice, but pools with binding conditions come last.

  /// Grows when one of the devices is taken or freed.
  [[nodiscard]] std::uint64_t revision() const {
    std::uint64_t sum = 1;
    for (const Pool& pool : pools) {
      sum += *pool.revision;
    }
    return sum;
  }
};

/// A selector, with what it has said of each device so far.
class Test {
 public:
  explicit Test(const std::string& source) : selector_(Selector::compile(source)) {}

  [[nodiscard]] const Result<Selector>& selector() const { return selector_; }
  /// Nothing for an error.
  std::optional<bool> passes(const Offer& offer);

 private:
  enum class Answer : std::uint8_t { unasked, no, yes, error };

  Result<Selector> selector_;
  std::vector<Answer> answers_;
};

NodeSet nodes_in_reach(const ClusterState& cluster, const api::DeviceReach& reach);

/// What each node can reach. All of it is valid until version() changes.
class DeviceIndex {
 public:
  void refresh(const ClusterState& cluster);

  [[nodiscard]] std::uint64_t version() const { return version_; }
  [[nodiscard]] const NodeDevices& of(NodeId node) const { return stocks_[index(node)]; }
  std::shared_ptr<Test> test_for(const std::string& source);

 private:
  std::uint64_t version_ = 0;
  std::uint64_t device_version_ = 0;
  std::vector<NodeDevices> stocks_;
  std::deque<std::vector<api::Taint>> taints_;  ///< Of each device, if there are rules.
  SlotCache<std::string, std::shared_ptr<Test>> tests_{256};
};

}  // namespace berth::plugins::devices
