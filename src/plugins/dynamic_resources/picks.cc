#include "plugins/dynamic_resources/picks.h"

#include <algorithm>

namespace berth::plugins::devices {
namespace {

void draw(const api::Device& device, FlatMap<Wide>& counters) {
  for (const auto& [name, amount] : device.counters) {
    counters[name] -= amount.exact_millis();
  }
}

}  // namespace

void Picks::add(const Option& option, std::size_t offer) {
  Pick pick{.option = &option, .offer = offer, .draws_counters = would_draw_counters(offer)};
  if (is_shared(offer)) {
    for (const auto& [name, capacity] : stock_.offers[offer].device->portions) {
      pick.consumed[name] = capacity.portion_for(option.wish->capacity.find(name)).value_or(capacity.value);
    }
  }
  picks_.push_back(std::move(pick));
}

bool Picks::is_shared(std::size_t offer) const {
  return stock_.offers[offer].device->allows_sharing && table_.features().has(api::Feature::dra_consumable_capacity);
}

bool Picks::is_held(std::size_t offer) {
  std::optional<bool>& held = held_[offer];
  if (!held) {
    held = table_.holder_of(*stock_.offers[offer].slice, *stock_.offers[offer].device) != nullptr;
  }
  return *held;
}

bool Picks::is_picked(std::size_t offer) const { return std::ranges::count(picks_, offer, &Pick::offer) > 0; }

const DeviceStore::Shares* Picks::shares_of(std::size_t offer) const {
  return table_.shares_of(*stock_.offers[offer].slice, *stock_.offers[offer].device);
}

// As in kube-scheduler, a device that the pod takes for administration is kept from its later claims too.
bool Picks::is_free(const Option& option, std::size_t offer) {
  const bool is_admin = option.wish->is_admin;
  const auto is_in_the_way = [&](const Pick& pick) {
    return pick.offer == offer && (!is_admin || pick.option->claim == option.claim);
  };
  return (is_admin || !is_held(offer)) && (is_shared(offer) || std::ranges::none_of(picks_, is_in_the_way));
}

bool Picks::has_capacity(const Option& option, std::size_t offer, bool beside_picks) const {
  const api::ResourceList& requests = option.wish->capacity;
  const FlatMap<api::DeviceCapacity>& portions = stock_.offers[offer].device->portions;
  const DeviceStore::Shares* shares = shares_of(offer);
  if (requests.empty() && shares == nullptr && !is_shared(offer)) {
    return true;
  }
  const auto fits = [&](const FlatMap<api::DeviceCapacity>::Entry& entry) {
    const auto& [name, capacity] = entry;
    const std::optional<api::Quantity> portion = capacity.portion_for(requests.find(name));
    Wide used = shares != nullptr ? shares->consumed.value_or(name, 0) : 0;
    for (const Pick& pick : picks_) {
      used += beside_picks && pick.offer == offer ? pick.consumed.value_or(name, {}).exact_millis() : 0;
    }
    return portion && used + portion->exact_millis() <= capacity.value.exact_millis();
  };
  return std::ranges::all_of(requests, [&](const auto& request) { return portions.contains(request.first); }) &&
         std::ranges::all_of(portions, fits);
}

bool Picks::would_draw_counters(std::size_t offer) const {
  return !stock_.offers[offer].device->counters.empty() &&
         (!is_shared(offer) || (shares_of(offer) == nullptr && !is_picked(offer)));
}

const FlatMap<Wide>& Picks::free_counters(std::size_t pool) {
  std::optional<FlatMap<Wide>>& known = free_counters_[pool];
  if (known) {
    return *known;
  }
  FlatMap<Wide>& free = known.emplace();
  for (const auto& [name, amount] : stock_.pools[pool].counters) {
    free[name] = amount.exact_millis();
  }
  for (const Offer& user : stock_.pools[pool].counter_users) {
    if (table_.is_allocated(*user.slice, *user.device)) {
      draw(*user.device, free);
    }
  }
  return free;
}

// As in kube-scheduler, a counter that is overdrawn already stops the devices that draw only on others too.
bool Picks::has_counters(std::size_t offer) {
  if (!would_draw_counters(offer)) {
    return true;
  }
  const Offer& own = stock_.offers[offer];
  FlatMap<Wide> left = free_counters(own.pool);
  draw(*own.device, left);
  for (const Pick& pick : picks_) {
    if (pick.draws_counters && stock_.offers[pick.offer].pool == own.pool) {
      draw(*stock_.offers[pick.offer].device, left);
    }
  }
  return table_.features().has(api::Feature::dra_partitionable_devices) &&
         std::ranges::all_of(left, [](const auto& counter) { return counter.second >= 0; });
}

// Whatever the feature gate says: with it off, the API server stores no taints.
bool Picks::is_tolerated(const Option& option, std::size_t offer) const {
  return std::ranges::all_of(*stock_.offers[offer].taints,
                             [&](const api::Taint& taint) { return api::tolerates(option.wish->tolerations, taint); });
}

bool Picks::can_take(const Option& option, std::size_t offer) {
  return stock_.offers[offer].device->is_understood && is_free(option, offer) && is_tolerated(option, offer) &&
         has_capacity(option, offer) && has_counters(offer);
}

bool Picks::keeps_constraints(const Option& option, std::size_t offer) const {
  return std::ranges::all_of(option.constraints, [&](const api::DeviceConstraint* constraint) {
    const auto attribute_of = [&](std::size_t one) {
      return stock_.offers[one].device->attributes.find(constraint->attribute);
    };
    const api::DeviceAttribute* own = attribute_of(offer);
    const auto conflicts = [&](const Pick& pick) {
      return pick.option->claim == option.claim && std::ranges::count(pick.option->constraints, constraint) > 0 &&
             (*own == *attribute_of(pick.offer)) == constraint->is_distinct;
    };
    return own != nullptr && std::ranges::none_of(picks_, conflicts);
  });
}

bool Picks::has_room(const Option& option, std::int64_t count) const {
  const auto taken = std::ranges::count(picks_, option.claim, [](const Pick& pick) { return pick.option->claim; });
  return count <= static_cast<std::int64_t>(api::most_devices_per_claim) - taken;
}

bool Picks::are_alike(std::size_t one, std::size_t other, bool by_capacity) {
  const Offer& a = stock_.offers[one];
  const Offer& b = stock_.offers[other];
  const auto traits_of = [](const Offer& offer) {
    const api::Device& device = *offer.device;
    return std::tie(device.is_understood, device.allows_sharing, device.counters, *offer.taints,
                    device.binding_conditions.success);
  };
  const DeviceStore::Shares* own = shares_of(one);
  const DeviceStore::Shares* theirs = shares_of(other);
  const bool have_same_shares = own == nullptr || theirs == nullptr ? own == theirs : *own == *theirs;
  return is_held(one) == is_held(other) && !is_picked(one) && !is_picked(other) && traits_of(a) == traits_of(b) &&
         have_same_shares && (a.device->counters.empty() || a.pool == b.pool) &&
         ((!by_capacity && own == nullptr && !is_shared(one)) || a.device->portions == b.device->portions);
}

}  // namespace berth::plugins::devices
