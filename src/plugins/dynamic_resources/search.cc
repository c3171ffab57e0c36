#include "plugins/dynamic_resources/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace berth::plugins::devices {
namespace {

/// Offers looked at, on one node.
constexpr std::size_t most_steps = 200'000;

void restrict_to(const api::ResourceSlice& slice, std::vector<api::NodeTerm>& terms) {
  if (!slice.node_name.empty()) {
    terms = {{.name = api::Selector(api::Labels{{"metadata.name", slice.node_name}})}};
  } else if (!slice.node_terms.empty()) {
    terms.resize(1);
    terms.front().labels.add(slice.node_terms.front().labels);
    terms.front().name.add(slice.node_terms.front().name);
  }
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
  return is_over() ? Outcome::gave_up : Outcome::none;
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
    if ((pool.is_incomplete || !pool.duplicate.empty()) && error_.empty()) {
      error_ = fmt::format("{}: asks for all devices, but resource pool {}/{} is currently {}", name_of(option),
                           pool.first->driver, pool.first->pool, pool.is_incomplete ? "being updated" : "invalid");
    }
    for (; offer < pool.end && error_.empty(); ++offer, ++steps_) {
      if (matches(option, offer)) {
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
                                            : has_room(option, count) && take_some(request, option, count, 0));
         });
}

bool Search::take_all(std::size_t request, const Option& option) {
  const std::vector<std::size_t> all = everything_for(option);
  const std::size_t before = picks_.size();
  const auto take = [&](std::size_t offer) {
    if (!is_free(option, offer)) {
      return false;
    }
    if (const Offer& own = stock_.offers[offer]; !keeps_constraints(option, offer)) {
      error_ = fmt::format("{}: cannot add device {}/{}/{} because a claim constraint would not be satisfied",
                           name_of(option), own.slice->driver, own.slice->pool, own.device->name);
    }
    picks_.push_back({.option = &option, .offer = offer});
    return error_.empty();
  };
  if (!all.empty() && has_room(option, std::ssize(all)) && std::ranges::all_of(all, take) && meet(request + 1)) {
    return true;
  }
  picks_.resize(before);
  return false;
}

bool Search::take_some(std::size_t request, const Option& option, std::int64_t left, std::size_t from) {
  if (left == 0) {
    return meet(request + 1);
  }
  std::vector<std::size_t> failed;
  std::size_t offer = from;
  for (const Pool& pool : stock_.pools) {
    if (!pool.duplicate.empty() && !is_over()) {
      error_ = fmt::format("pool {} is invalid: duplicate device name {}", pool.first->pool, pool.duplicate);
    }
    for (; offer < pool.end && !is_over(); ++offer, ++steps_) {
      if (!is_free(option, offer) || !matches(option, offer) || !keeps_constraints(option, offer) ||
          std::ranges::any_of(failed, [&](std::size_t earlier) { return are_twins(earlier, offer); })) {
        continue;
      }
      picks_.push_back({.option = &option, .offer = offer});
      if (take_some(request, option, left - 1, offer + 1)) {
        return true;
      }
      picks_.pop_back();
      failed.push_back(offer);
    }
  }
  return false;
}

bool Search::matches(const Option& option, std::size_t offer) {
  const Offer& own = stock_.offers[offer];
  const std::optional<bool> answer = option.matches(own);
  for (std::size_t position = 0; !answer && error_.empty(); ++position) {
    if (const Result<bool> again = option.tests[position]->selector()->matches(own.slice->driver, *own.device);
        !again) {
      error_ = fmt::format("{}: CEL runtime error: {}", name_of_test(option, position, claims_), again.error().message);
    }
  }
  return answer.value_or(false);
}

bool Search::is_held(std::size_t offer) {
  std::optional<bool>& held = held_[offer];
  if (!held) {
    held = table_.holder_of(*stock_.offers[offer].slice, *stock_.offers[offer].device) != nullptr;
  }
  return *held;
}

// As in kube-scheduler, a device that the pod takes for administration is kept from its later claims too.
bool Search::is_free(const Option& option, std::size_t offer) {
  const bool is_admin = option.wish->is_admin;
  const auto is_in_the_way = [&](const Pick& pick) {
    return pick.offer == offer && (!is_admin || pick.option->claim == option.claim);
  };
  return stock_.offers[offer].device->is_usable && (is_admin || !is_held(offer)) &&
         std::ranges::none_of(picks_, is_in_the_way);
}

bool Search::keeps_constraints(const Option& option, std::size_t offer) const {
  return std::ranges::all_of(option.constraints, [&](const api::DeviceConstraint* constraint) {
    const auto attribute_of = [&](std::size_t one) {
      return stock_.offers[one].device->attributes.find(constraint->attribute);
    };
    const auto first = std::ranges::find_if(picks_, [&](const Pick& pick) {
      return pick.option->claim == option.claim && std::ranges::count(pick.option->constraints, constraint) > 0;
    });
    const api::DeviceAttribute* own = attribute_of(offer);
    return own != nullptr && (first == picks_.end() || *own == *attribute_of(first->offer));
  });
}

bool Search::has_room(const Option& option, std::int64_t count) const {
  const auto taken = std::ranges::count(picks_, option.claim, [](const Pick& pick) { return pick.option->claim; });
  return count <= static_cast<std::int64_t>(api::most_devices_per_claim) - taken;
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
    return option.matches(a) == option.matches(b) && std::ranges::all_of(option.constraints, agree);
  };
  return is_held(one) == is_held(other) &&
         std::ranges::none_of(picks_, [&](const Pick& pick) { return pick.offer == one || pick.offer == other; }) &&
         std::ranges::all_of(
             order_, [&](const std::vector<Option>& options) { return std::ranges::all_of(options, is_blind); });
}

std::vector<api::Allocation> Search::allocations() const {
  std::vector<api::Allocation> all(claims_.size());
  std::vector<bool> is_local(claims_.size());
  for (const auto& [option, offer] : picks_) {
    const api::ResourceSlice& slice = *stock_.offers[offer].slice;
    api::Allocation& allocation = all[option->claim];
    allocation.devices.push_back({.request = option->wish->name,
                                  .driver = slice.driver,
                                  .pool = slice.pool,
                                  .device = stock_.offers[offer].device->name,
                                  .is_admin = option->wish->is_admin});
    if (!is_local[option->claim]) {
      restrict_to(slice, allocation.node_terms);
      is_local[option->claim] = !slice.node_name.empty();
    }
  }
  return all;
}

std::string Search::lack_of(const Option& option) {
  std::int64_t matching = 0;
  std::int64_t free = 0;
  for (std::size_t offer = 0; offer < stock_.offers.size(); ++offer) {
    if (option.matches(stock_.offers[offer]) == true) {
      ++matching;
      free += is_free(option, offer) ? 1 : 0;
    }
  }
  const api::DeviceOption& wish = *option.wish;
  if (matching == 0) {
    return fmt::format("no device of the class {} matches the request {}", wish.class_name, wish.name);
  }
  const std::int64_t needed = wish.count > 0 ? wish.count : matching;
  return free >= needed
             ? ""
             : fmt::format("the request {} needs {}, and has {} free of {}", wish.name, needed, free, matching);
}

std::string Search::shortfall() {
  std::set<std::string_view> attributes;
  for (const std::vector<Option>& options : order_) {
    std::vector<std::string> lacks;
    for (const Option& option : options) {
      lacks.push_back(lack_of(option));
      std::ranges::for_each(option.constraints,
                            [&](const api::DeviceConstraint* one) { attributes.insert(one->attribute); });
    }
    std::erase(lacks, "");
    if (lacks.size() == options.size()) {
      return fmt::to_string(fmt::join(lacks, "; "));
    }
  }
  return attributes.empty() ? "there are devices for each request, but not for all at once"
                            : fmt::format("there are devices for each request, but not for all with one {}",
                                          fmt::join(attributes, " and "));
}

}  // namespace berth::plugins::devices
