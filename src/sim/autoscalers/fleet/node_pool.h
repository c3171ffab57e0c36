#pragma once

#include <functional>
#include <limits>
#include <memory>

#include "sim/autoscalers/fleet/siblings.h"

/// The nodes that can be had, in one model for every autoscaler.
namespace berth::scaling {

class NodeAutoscaler;

/// One kind of node of one pool.
struct Machine {
  std::string instance_type;  ///< Empty where nothing names it.
  api::Labels labels;
  api::Labels later_labels;  ///< Those that a node gets once it runs, and that its autoscaler does not foresee.
  api::ResourceList allocatable;
  api::ResourceList capacity;              ///< What counts against the pool's limits.
  std::shared_ptr<const Sibling> sibling;  ///< Null in a cluster with no nodes.
  bool is_like_sibling = false;            ///< It has the same hardware, and so the same devices.
};

/// A machine in one zone, at one price. Its labels are in layers, since a pool may have thousands of offers.
struct Offer {
  std::size_t pool = 0;  ///< Its position in the Fleet, which sets it.
  std::shared_ptr<const Machine> machine;
  Shared<api::Labels> pool_labels;
  Shared<api::Labels> zone_labels;
  std::string zone;
  std::string capacity_type;
  std::optional<double> price;  ///< For an hour.
  double cost = 0;              ///< The price, or else a guess at it by which to compare offers.

  /// Null if a node of it would not have the label.
  [[nodiscard]] const std::string* label(std::string_view key) const {
    const std::string* value = zone_labels->find(key);
    value = value != nullptr ? value : machine->labels.find(key);
    return value != nullptr ? value : pool_labels->find(key);
  }
};

struct NodePool {
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

  std::string name;
  NodeAutoscaler* autoscaler = nullptr;            ///< Null for a pool that only people resize.
  std::function<bool(const api::Labels&)> claims;  ///< Whether a node with these labels is one of its own.
  std::vector<Offer> offers;
  std::vector<api::Taint> taints;
  std::vector<api::Pod> static_pods;
  std::size_t least = 0;
  std::size_t most = unlimited;
  api::ResourceList limits;     ///< On the capacity of all its nodes.
  std::optional<double> price;  ///< Where all its nodes have the same, whatever their labels say.
  std::string stopped;          ///< Why it adds no node for any pod, if it does not.
  std::int64_t delay = 120;     ///< Seconds from asking for a node until it is Ready.
  std::int64_t cool_down = 0;   ///< Seconds for which a node must be unneeded before it goes.
  bool limits_surge = false;    ///< Otherwise the cloud lets it pass its limits while its nodes are replaced.
  bool is_topped_up = true;     ///< Whether it gets nodes just for having fewer than `least`.
};

/// A node that is asked for.
struct Launch {
  enum class Cause : std::uint8_t {
    pods,
    pool_size,  ///< The pool has fewer nodes than it must.
    under_way,  ///< The real autoscaler has asked for it already.
  };

  Offer offer;
  Cause cause = Cause::pods;
  std::size_t round = 0;  ///< An autoscaler asks again for the pods that its first nodes have left Pending. From 1.
  std::vector<std::string> pods;   ///< Those that it is for, as "namespace/name".
  std::vector<std::string> types;  ///< The cheapest few of those that the cloud may choose from.
  std::size_t type_count = 0;      ///< Of all those. Zero where there is no choice.
};

}  // namespace berth::scaling
