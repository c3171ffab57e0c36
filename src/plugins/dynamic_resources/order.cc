#include "plugins/dynamic_resources/order.h"
#include <algorithm>

namespace berth::plugins::devices {
namespace {

/// One that the option needs, and that is off.
std::optional<api::Feature> missing_feature(const api::DeviceOption& wish, const api::Features& features) {
  using enum api::Feature;
  for (const auto& [feature, is_used] :
       {std::pair(dra_prioritized_list, wish.name.contains('/')), std::pair(dra_admin_access, wish.is_admin),
        std::pair(dra_consumable_capacity, !wish.capacity.empty())}) {
    if (is_used && !features.has(feature)) {
      return feature;
    }
  }
  return std::nullopt;
}

Result<Option> make_option(const api::DeviceOption& wish, std::size_t claim, std::span<const OpenClaim> claims,
                           const DeviceStore& table, DeviceIndex& inventory) {
  const auto* device_class = table.find<api::DeviceClass>(wish.class_name);
  if (device_class == nullptr) {
    return fail("request {}: device class {} does not exist", wish.name, wish.class_name);
  }
  if (const std::optional<api::Feature> feature = missing_feature(wish, table.features())) {
    return fail("resource claim {}, request {}: needs the feature gate {}, which is off", claims[claim].key, wish.name,
                api::gate_of(*feature));
  }
  Option option{.wish = &wish, .claim = claim, .class_tests = device_class->selectors.size()};
  for (const std::vector<std::string>* sources : {&device_class->selectors, &wish.selectors}) {
    for (const std::string& source : *sources) {
      if (const Result<Selector>& selector = option.tests.emplace_back(inventory.test_for(source))->selector();
          !selector) {
        return fail("{} cannot be evaluated: {}", name_of_test(option, option.tests.size() - 1, claims),
                    selector.error().message);
      }
    }
  }
  for (const api::DeviceConstraint& constraint : claims[claim].wishes->constraints) {
    if (wish.is_among(constraint.requests)) {
      option.constraints.push_back(&constraint);
    }
  }
  return option;
}

}  // namespace

std::optional<bool> Option::matches(const Offer& offer) const {
  for (const std::shared_ptr<Test>& test : tests) {
    if (const std::optional<bool> passes = test->passes(offer); passes != true) {
      return passes;
    }
  }
  return true;
}

std::size_t preference_for(const api::DeviceClaim& wishes, std::string_view option) {
  for (const std::vector<api::DeviceOption>& options : wishes.requests) {
    if (const auto found = std::ranges::find(options, option, &api::DeviceOption::name);
        found != options.end() && option.contains('/')) {
      return api::most_options_per_request - static_cast<std::size_t>(found - options.begin());
    }
  }
  return 0;
}

Result<Order> make_order(std::span<const OpenClaim> claims, const DeviceStore& table, DeviceIndex& inventory) {
  Order order;
  for (std::size_t claim = 0; claim < claims.size(); ++claim) {
    const api::DeviceClaim& wishes = *claims[claim].wishes;
    if (!wishes.flaw.empty()) {
      return fail("berth cannot allocate the claim {}: {}", claims[claim].key, wishes.flaw);
    }
    for (const std::vector<api::DeviceOption>& request : wishes.requests) {
      order.emplace_back();
      for (const api::DeviceOption& wish : request) {
        Result<Option> option = make_option(wish, claim, claims, table, inventory);
        BERTH_TRY(option);
        order.back().push_back(std::move(*option));
      }
    }
  }
  return order;
}

std::string name_of_test(const Option& option, std::size_t position, std::span<const OpenClaim> claims) {
  return position < option.class_tests
             ? fmt::format("class {}: selector #{}", option.wish->class_name, position)
             : fmt::format("claim {}: selector #{}", claims[option.claim].key, position - option.class_tests);
}

}  // namespace berth::plugins::devices
