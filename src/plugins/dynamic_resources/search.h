#pragma once

#include "plugins/dynamic_resources/picks.h"

namespace berth::plugins::devices {

/// Looks for devices for all of an order on one node, and takes the first that will do: by the options' order, and then
/// by the offers'.
class Search {
 public:
  enum class Outcome : std::uint8_t {
    found,
    none,
    invalid_pool,  ///< None was found, and a pool that might have had some is invalid.
    gave_up,
    error,
  };
  static constexpr std::size_t outcomes = 5;

  /// All must outlive it.
  Search(const Order& order, std::span<const OpenClaim> claims, const NodeDevices& stock, const DeviceStore& table)
      : order_(order), claims_(claims), stock_(stock), features_(table.features()), picks_(stock, table) {}

  Outcome run();

  // After run().
  /// In kube-scheduler's words.
  [[nodiscard]] const std::string& error() const { return error_; }
  /// By claim. The shares of one device have different ids as long as their claims' keys differ.
  [[nodiscard]] std::vector<api::Allocation> allocations(const std::string& node) const;
  /// The sum of preference_for() over the options that were taken.
  [[nodiscard]] std::size_t preference() const;
  /// Why none was found.
  [[nodiscard]] std::string shortfall();

 private:
  void check_sizes();
  /// The offers that a request for all must have.
  std::vector<std::size_t> everything_for(const Option& option);
  bool meet(std::size_t request);
  bool take_all(std::size_t request, const Option& option);
  /// Goes on with `left` more devices, from the offer `from` on.
  bool take_some(std::size_t request, const Option& option, std::int64_t left, std::size_t from);

  bool matches(const Option& option, std::size_t offer);
  /// Whether the order cannot tell them apart, so that one will not do where the other has not.
  bool are_twins(std::size_t one, std::size_t other);
  /// Empty if there are devices enough for it alone.
  std::string lack_of(const Option& option);
  /// Why a device that is not in use cannot be had. Empty if it can, or is in use.
  std::string_view obstacle_to(const Option& option, std::size_t offer);
  /// Each after a semicolon.
  [[nodiscard]] std::string broken_pools() const;
  [[nodiscard]] bool is_over() const;
  [[nodiscard]] std::string name_of(const Option& option) const;

  const Order& order_;
  std::span<const OpenClaim> claims_;
  const NodeDevices& stock_;
  const api::Features& features_;
  Picks picks_;
  std::size_t steps_ = 0;
  std::string error_;
};

}  // namespace berth::plugins::devices
