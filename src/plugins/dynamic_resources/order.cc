#include "plugins/dynamic_resources/order.h"

namespace berth::plugins::devices {
namespace {

Result<Option> make_option(const api::DeviceOption& wish, std::size_t claim, std::span<const OpenClaim> claims,
                           const DeviceStore& table, DeviceIndex& inventory) {
  const auto* device_class = table.find<api::DeviceClass>(wish.class_name);
  if (device_class == nullptr) {
    return fail("request {}: device class {} does not exist", wish.name, wish.class_name);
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
