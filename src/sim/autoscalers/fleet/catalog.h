#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "api/instance_type.h"

namespace berth::scaling {

/// What an amount of a resource is worth, in CPUs, by the proportions that clouds' prices usually have. It is zero for
/// all but CPU, memory and GPUs.
double size_of(std::string_view resource, double amount);
double size_of(const api::ResourceList& resources);

/// Its allocatable amounts, but for CPU and memory, of which its status gives the capacity too.
api::ResourceList capacity_of(const api::Node& node);

/// The instance types that the price lists name, and those that the cluster has nodes of.
class Catalog {
 public:
  void add(const api::InstanceType& type);
  /// Call after the last add(). A node says how large its type is, where no list does.
  void observe(const api::Node& node);

  [[nodiscard]] const std::map<std::string, api::InstanceType, std::less<>>& types() const { return types_; }
  /// Whether a list gives the sizes of types. Otherwise berth knows only those that it has seen.
  [[nodiscard]] bool is_listed() const { return !listed_keys_.empty(); }
  /// Whether the types that berth knows have this label, so that it can tell them apart by it.
  [[nodiscard]] bool knows_label(const std::string& key) const;
  [[nodiscard]] bool has_prices() const { return !priced_.empty(); }
  [[nodiscard]] bool has_prices_for(std::string_view capacity_type) const { return priced_.contains(capacity_type); }

  [[nodiscard]] std::optional<double> price_of(const api::Labels& node) const;
  /// The one that a list gives for this very node.
  [[nodiscard]] std::optional<double> own_price_of(const std::string& node) const;
  /// Stands in for a price that is not known, so that machines can be compared. It is never shown.
  [[nodiscard]] double guess_cost(const api::ResourceList& allocatable) const;

 private:
  std::map<std::string, api::InstanceType, std::less<>> types_;
  std::map<std::string, double> node_prices_;
  std::set<std::string> listed_keys_;
  std::set<std::string> seen_keys_;
  std::set<std::string, std::less<>> priced_;  ///< The capacity types.
  mutable std::optional<double> price_of_a_cpu_;
};

}  // namespace berth::scaling
