#pragma once

#include <algorithm>
#include <chrono>
#include <set>
#include <span>

#include "api/decode/kinds.h"

/// Karpenter's objects, with the fields that berth reads.
namespace berth::karpenter {

struct Requirement {
  api::Requirement rule;  ///< Gte and Lte are turned into Gt and Lt.
  std::size_t min_values = 0;

  bool operator==(const Requirement&) const = default;
};

/// How many of a pool's nodes may be disrupted at once.
struct Budget {
  api::IntOrPercent nodes;
  std::vector<std::string> reasons;  ///< Empty for all.
  std::string schedule;              ///< Empty for always.
  std::chrono::milliseconds duration{};

  [[nodiscard]] bool covers(std::string_view reason) const {
    return reasons.empty() || std::ranges::count(reasons, reason) > 0;
  }
  /// Whether it holds at every hour. berth does not ask the time, so the others are taken not to hold now.
  [[nodiscard]] bool is_constant() const;
};

struct NodeClassReference {
  std::string group;
  std::string kind;
  std::string name;
};

struct NodePool {
  static constexpr std::string_view kind = "NodePool";

  api::Meta meta;
  api::Labels labels;                     ///< Of its nodes.
  std::vector<Requirement> requirements;  ///< In the order written.
  std::vector<api::Taint> taints;
  std::vector<api::Taint> startup_taints;
  NodeClassReference node_class;
  std::string expire_after;
  std::string termination_grace_period;
  bool do_not_disrupt = false;  ///< Its template has that annotation.

  api::ResourceList limits;
  std::int32_t weight = 0;
  std::optional<std::int32_t> replicas;  ///< Of a static pool.
  bool only_when_empty = false;
  std::optional<std::int64_t> consolidate_after;  ///< In seconds. Nothing for Never.
  std::vector<Budget> budgets;
  std::string not_ready;  ///< Why its status says that it is not, if it does.
};

struct NodeClaim {
  static constexpr std::string_view kind = "NodeClaim";

  api::Meta meta;
  api::Selector requirements;
  std::vector<api::Taint> startup_taints;
  std::string node_name;
  api::ResourceList allocatable;  ///< Empty until its instance is launched.
  api::ResourceList capacity;
  bool is_initialized = false;
  bool is_drifted = false;
};

/// On AWS, a NodePool launches only where its class has a subnet.
struct NodeClass {
  static constexpr std::string_view kind = "EC2NodeClass";

  api::Meta meta;
  std::set<std::string> zones;  ///< Empty until its status has them.
};

struct NodeOverlay {
  static constexpr std::string_view kind = "NodeOverlay";

  api::Meta meta;
  api::Selector requirements;
  std::optional<double> factor;  ///< A price becomes this many times itself, plus the next.
  double addend = 0;
  api::ResourceList capacity;
  std::int32_t weight = 0;
  bool is_rejected = false;  ///< By its status.
};

std::span<const api::Kind> kinds();

}  // namespace berth::karpenter
