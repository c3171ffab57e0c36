#pragma once

#include "plugins/dynamic_resources/order.h"

namespace berth::plugins::devices {

/// Looks for devices for all of an order on one node, and takes the first that will do: by the options' order, and then
/// by the offers'.
class Search {
 public:
  enum class Outcome : std::uint8_t { found, none, gave_up, error };

  /// All must outlive it.
  Search(const Order& order, std::span<const OpenClaim> claims, const NodeDevices& stock, const DeviceStore& table)
      : order_(order), claims_(claims), stock_(stock), table_(table), held_(stock.offers.size()) {}

  Outcome run();

  // After run().
  /// In kube-scheduler's words.
  [[nodiscard]] const std::string& error() const { return error_; }
  /// By claim.
  [[nodiscard]] std::vector<api::Allocation> allocations() const;
  /// Why none was found.
  [[nodiscard]] std::string shortfall();

 private:
  struct Pick {
    const Option* option;
    std::size_t offer;
  };

  void check_sizes();
  /// The offers that a request for all must have.
  std::vector<std::size_t> everything_for(const Option& option);
  bool meet(std::size_t request);
  bool take_all(std::size_t request, const Option& option);
  /// Goes on with `left` more devices, from the offer `from` on.
  bool take_some(std::size_t request, const Option& option, std::int64_t left, std::size_t from);

  bool matches(const Option& option, std::size_t offer);
  bool is_held(std::size_t offer);
  bool is_free(const Option& option, std::size_t offer);
  [[nodiscard]] bool keeps_constraints(const Option& option, std::size_t offer) const;
  [[nodiscard]] bool has_room(const Option& option, std::int64_t count) const;
  /// Whether the order cannot tell them apart, so that one will not do where the other has not.
  bool are_twins(std::size_t one, std::size_t other);
  /// Empty if there are devices enough for it alone.
  std::string lack_of(const Option& option);
  [[nodiscard]] bool is_over() const;
  [[nodiscard]] std::string name_of(const Option& option) const;

  const Order& order_;
  std::span<const OpenClaim> claims_;
  const NodeDevices& stock_;
  const DeviceStore& table_;
  std::vector<std::optional<bool>> held_;
  std::vector<Pick> picks_;
  std::size_t steps_ = 0;
  std::string error_;
};

}  // namespace berth::plugins::devices
