#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/decode/kinds.h"

namespace berth::api {

inline constexpr std::string_view capacity_type_label = "karpenter.sh/capacity-type";
inline constexpr std::string_view on_demand = "on-demand";
inline constexpr std::string_view spot = "spot";
/// Karpenter's labels for AWS's types begin with this.
inline constexpr std::string_view aws_type_prefix = "karpenter.k8s.aws/instance-";

/// One way to buy an instance type.
struct Offering {
  std::string capacity_type{on_demand};
  std::string zone;  ///< Empty for every zone.
  double price = 0;  ///< For an hour.
  bool is_available = true;
};

/// What a price list says of one kind of machine. A list may have only its prices, or only its size.
struct InstanceType {
  static constexpr std::string_view kind = "InstanceType";

  Meta meta;  ///< Its labels are those of its nodes.
  ResourceList allocatable;
  ResourceList capacity;      ///< Where it is known to differ.
  bool is_estimated = false;  ///< Its allocatable amounts are only guessed from its CPUs and memory.
  std::vector<Offering> offerings;
  std::vector<std::string> zones;  ///< Where it exists. Empty for everywhere.
  FlatMap<double> node_prices;     ///< By name, for nodes that have a price of their own.

  /// The one for this zone, or else for every zone. Null if there is neither.
  [[nodiscard]] const Offering* find_offering(std::string_view capacity_type, std::string_view zone) const;
  /// What `later` says replaces what this one does, except that an estimate replaces nothing.
  void merge(const InstanceType& later);
};

/// The form in which a snapshot keeps a price list.
std::span<const Kind> instance_type_kinds();
nlohmann::ordered_json to_json(const InstanceType& type);

/// The labels that follow from the name of one of AWS's types, as in m6g.large. None for any other name.
Labels labels_from_name(const std::string& instance_type);

/// Whether a label tells of a node's instance type, and so is the same on all nodes of that type.
bool is_type_label(std::string_view key);
/// Empty if the node's labels do not say.
std::string instance_type_of(const Labels& node);
/// By the labels of Karpenter, EKS, GKE and AKS. It is on-demand where none of them says otherwise.
std::string capacity_type_of(const Labels& node);

}  // namespace berth::api
