#include "plugins/dynamic_resources/search.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/stable_hash.h"
#include "base/text.h"

namespace berth::plugins::devices {
namespace {

/// Offers looked at, on one node.
constexpr std::size_t most_steps = 200'000;

/// In the form of a UUID, as the API wants it.
std::string share_id_for(const std::string& claim, std::size_t position) {
  const std::string digits =
      fmt::format("{:016x}{:016x}", stable_hash(position, claim), stable_hash(stable_hash(position, claim), claim));
  return fmt::format("{}-{}-8{}-8{}-{}", digits.substr(0, 8), digits.substr(8, 4), digits.substr(13, 3),
                     digits.substr(17, 3), digits.substr(20));
}

}  // namespace

Search::Outcome Search::run() {
  check_sizes();
  if (error_.empty() && meet(0)) {
    return Outcome::found;
  }
  if (!error_.empty()) {
    return Outcome::error;
  }
  if (is_over()) {
    return Outcome::gave_up;
  }
  const bool has_invalid = std::ranges::any_of(stock_.pools, [](const Pool& pool) { return !pool.flaw.empty(); });
  return has_invalid && features_.has(api::Feature::dra_skips_broken_pools) ? Outcome::invalid_pool : Outcome::none;
}

bool Search::is_over() const { return steps_ > most_steps || !error_.empty(); }

std::string Search::name_of(const Option& option) const {
  const std::string& name = option.wish->name;
  return fmt::format("claim {}, request {}", claims_[option.claim].key, name.substr(name.find('/') + 1));
}

void Search::check_sizes() {
  Wide least = 0;
  for (std::size_t request = 0; request < order_.size() && error_.empty(); ++request) {
    std::int64_t fewest = INT64_MAX;
    for (const Option& option : order_[request]) {
      fewest = std::min(fewest, option.wish->count > 0 ? option.wish->count : std::ssize(everything_for(option)));
    }
    least += fewest;
    const std::size_t claim = order_[request].front().claim;
    const bool is_last = request + 1 == order_.size() || order_[request + 1].front().claim != claim;
    if (const Wide total = is_last ? std::exchange(least, 0) : 0;
        total > Wide{api::most_devices_per_claim} && error_.empty()) {
      error_ = fmt::format("claim {}: number of requested devices {} exceeds the claim limit of {}", claims_[claim].key,
                           saturate(total), api::most_devices_per_claim);
    }
  }
}

std::vector<std::size_t> Search::everything_for(const Option& option) {
  std::vector<std::size_t> all;
  std::size_t offer = 0;
  for (const Pool& pool : stock_.pools) {
    if ((pool.is_incomplete || !pool.flaw.empty()) && error_.empty()) {
      error_ = fmt::format("{}: asks for all devices, but resource pool {}/{} is currently {}", name_of(option),
                           pool.first->driver, pool.first->pool, pool.is_incomplete ? "being updated" : "invalid");
    }
    for (; offer < pool.end && error_.empty(); ++offer, ++steps_) {
      if (matches(option, offer) && picks_.has_capacity(option, offer, false)) {
        all.push_back(offer);
      }
    }
  }
  return all;
}

bool Search::meet(std::size_t request) {
  return request == order_.size() || std::ranges::any_of(order_[request], [&](const Option& option) {
           const std::int64_t count = option.wish->count;
           ++steps_;
           return !is_over() && (count == 0 ? take_all(request, option)
                                            : picks_.has_room(option, count) && take_some(request, option, count, 0));
         });
}

bool Search::take_all(std::size_t request, const Option& option) {
  const std::vector<std::size_t> all = everything_for(option);
  const std::size_t before = picks_.all().size();
  const auto take = [&](std::size_t offer) {
    if (!picks_.can_take(option, offer)) {
      return false;
    }
    if (const Offer& own = stock_.offers[offer]; !picks_.keeps_constraints(option, offer)) {
      error_ = fmt::format("{}: cannot add device {}/{}/{} because a claim constraint would not be satisfied",
                           name_of(option), own.slice->driver, own.slice->pool, own.device->name);
    }
    picks_.add(option, offer);
    return error_.empty();
  };
  if (!all.empty() && picks_.has_room(option, std::ssize(all)) && std::ranges::all_of(all, take) && meet(request + 1)) {
    return true;
  }
  picks_.keep_first(before);
  return false;
}

bool Search::take_some(std::size_t request, const Option& option, std::int64_t left, std::size_t from) {
  if (left == 0) {
    return meet(request + 1);
  }
  const std::size_t before = picks_.all().size();
  std::vector<std::size_t> failed;
  std::size_t offer = from;
  for (const Pool& pool : stock_.pools) {
    if (!pool.flaw.empty() && !is_over() && !features_.has(api::Feature::dra_skips_broken_pools)) {
      error_ = fmt::format("pool {} is invalid: {}", pool.first->pool, pool.flaw);
    }
    for (; offer < pool.end && !is_over(); ++offer, ++steps_) {
      // A selector is not put to a device that is in use, and so cannot fail on one.
      if (!picks_.is_free(option, offer) || !matches(option, offer) || !picks_.keeps_constraints(option, offer) ||
          !picks_.can_take(option, offer) ||
          std::ranges::any_of(failed, [&](std::size_t earlier) { return are_twins(earlier, offer); })) {
        continue;
      }
      picks_.add(option, offer);
      if (take_some(request, option, left - 1, offer + 1)) {
        return true;
      }
      picks_.keep_first(before);
      failed.push_back(offer);
    }
  }
  return false;
}

bool Search::matches(const Option& option, std::size_t offer) {
  const Offer& own = stock_.offers[offer];
  if (!own.device->binding_conditions.success.empty() && !features_.has(api::Feature::dra_binding_conditions)) {
    return false;
  }
  const std::optional<bool> answer = option.matches(own);
  for (std::size_t position = 0; !answer && error_.empty(); ++position) {
    if (const Result<bool> again = option.tests[position]->selector()->matches(own.slice->driver, *own.device);
        !again) {
      error_ = fmt::format("{}: CEL runtime error: {}", name_of_test(option, position, claims_), again.error().message);
    }
  }
  return answer.value_or(false);
}

bool Search::are_twins(std::size_t one, std::size_t other) {
  const Offer& a = stock_.offers[one];
  const Offer& b = stock_.offers[other];
  const auto agree = [&](const api::DeviceConstraint* constraint) {
    const api::DeviceAttribute* own = a.device->attributes.find(constraint->attribute);
    const api::DeviceAttribute* theirs = b.device->attributes.find(constraint->attribute);
    return own == nullptr || theirs == nullptr ? own == theirs : *own == *theirs;
  };
  const auto is_blind = [&](const Option& option) {
    ++steps_;
    // Whether a request for all devices ends in an error depends on which of them it meets first.
    const bool goes_by_order = option.wish->count == 0 && !option.constraints.empty();
    return !goes_by_order && option.matches(a) == option.matches(b) && std::ranges::all_of(option.constraints, agree) &&
           (option.wish->capacity.empty() || picks_.are_alike(one, other, true));
  };
  return picks_.are_alike(one, other, false) && std::ranges::all_of(order_, [&](const std::vector<Option>& options) {
           return std::ranges::all_of(options, is_blind);
         });
}

std::vector<api::Allocation> Search::allocations(const std::string& node) const {
  std::vector<api::Allocation> all(claims_.size());
  std::vector<bool> is_local(claims_.size());
  for (const Picks::Pick& pick : picks_.all()) {
    const std::size_t claim = pick.option->claim;
    const Offer& offer = stock_.offers[pick.offer];
    api::Allocation& allocation = all[claim];
    allocation.devices.push_back(
        {.request = pick.option->wish->name,
         .driver = offer.slice->driver,
         .pool = offer.slice->pool,
         .device = offer.device->name,
         .is_admin = pick.option->wish->is_admin,
         .share_id = picks_.is_shared(pick.offer) ? share_id_for(claims_[claim].key, allocation.devices.size()) : "",
         .consumed = pick.consumed,
         .binding_conditions = offer.device->binding_conditions});
    const api::DeviceReach& reach = offer.slice->reach_of(*offer.device);
    is_local[claim] = is_local[claim] || !reach.node_name.empty() || offer.device->binds_to_node;
    if (is_local[claim]) {
      allocation.node_terms = {{.name = api::Selector(api::Labels{{"metadata.name", node}})}};
    } else if (!reach.node_terms.empty()) {
      allocation.node_terms.resize(1);
      allocation.node_terms.front().labels.add(reach.node_terms.front().labels);
      allocation.node_terms.front().name.add(reach.node_terms.front().name);
    }
  }
  return all;
}

std::size_t Search::preference() const {
  std::size_t sum = 0;
  const Option* last = nullptr;
  for (const Picks::Pick& pick : picks_.all()) {
    const bool is_first = std::exchange(last, pick.option) != pick.option;
    sum += is_first ? preference_for(*claims_[last->claim].wishes, last->wish->name) : 0;
  }
  return sum;
}

std::string Search::lack_of(const Option& option) {
  std::int64_t matching = 0;
  std::int64_t free = 0;
  std::map<std::string_view, std::size_t> obstacles;
  for (std::size_t offer = 0; offer < stock_.offers.size(); ++offer) {
    if (option.matches(stock_.offers[offer]) == true) {
      const std::string_view obstacle = obstacle_to(option, offer);
      ++matching;
      ++obstacles[obstacle];
      free += obstacle.empty() && picks_.is_free(option, offer) ? 1 : 0;
    }
  }
  const api::DeviceOption& wish = *option.wish;
  if (matching == 0) {
    return fmt::format("no device of the class {} matches the request {}", wish.class_name, wish.name);
  }
  const std::int64_t needed = wish.count > 0 ? wish.count : matching;
  std::string lack = fmt::format("the request {} needs {}, and has {} free of {}", wish.name, needed, free, matching);
  obstacles.erase("");
  for (const auto& [obstacle, count] : obstacles) {
    lack += fmt::format(" ({} {})", count, obstacle);
  }
  return free >= needed ? "" : lack;
}

std::string_view Search::obstacle_to(const Option& option, std::size_t offer) {
  const api::Device& device = *stock_.offers[offer].device;
  if (!picks_.is_free(option, offer)) {
    return "";
  }
  if (!device.is_understood) {
    return "with a field that berth does not know";
  }
  if (!device.binding_conditions.success.empty() && !features_.has(api::Feature::dra_binding_conditions)) {
    return "with binding conditions, whose feature gate is off";
  }
  if (!picks_.is_tolerated(option, offer)) {
    return "with a taint that it does not tolerate";
  }
  if (!picks_.has_capacity(option, offer)) {
    return "with too little capacity left";
  }
  return picks_.has_counters(offer) ? "" : "whose shared counters are used up";
}

std::string Search::shortfall() {
  std::set<std::string> rules;
  for (const std::vector<Option>& options : order_) {
    std::vector<std::string> lacks;
    for (const Option& option : options) {
      lacks.push_back(lack_of(option));
      std::ranges::for_each(option.constraints, [&](const api::DeviceConstraint* one) {
        rules.insert((one->is_distinct ? "a different " : "one ") + one->attribute);
      });
    }
    std::erase(lacks, "");
    if (lacks.size() == options.size()) {
      return fmt::format("{}{}", fmt::join(lacks, "; "), broken_pools());
    }
  }
  return rules.empty()
             ? "there are devices for each request, but not for all at once"
             : fmt::format("there are devices for each request, but not for all with {}", fmt::join(rules, " and "));
}

std::string Search::broken_pools() const {
  std::string text;
  for (const Pool& pool : stock_.pools) {
    if (features_.has(api::Feature::dra_skips_broken_pools) && (pool.is_incomplete || !pool.flaw.empty())) {
      text += fmt::format("; the pool {}/{} {}", pool.first->driver, pool.first->pool,
                          pool.is_incomplete ? "lacks a slice" : "is invalid: " + pool.flaw);
    }
  }
  return text;
}

}  // namespace berth::plugins::devices
