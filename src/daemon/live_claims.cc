// How a LiveScheduler has a pod's resource claims written before it is bound.

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.h"
#include "daemon/live_scheduler.h"

namespace berth {
namespace {

using Action = command::ChangeClaim::Action;

/// They are numbers, as kube-scheduler too assumes.
bool is_older(const std::string& version, const std::string& other) {
  return std::pair(version.size(), std::string_view(version)) < std::pair(other.size(), std::string_view(other));
}

std::vector<std::string> configured_classes(const api::ResourceClaim& claim, const DeviceTable& table) {
  std::vector<std::string> names;
  for (const std::vector<api::DeviceOption>& options : claim.wishes->requests) {
    for (const api::DeviceOption& option : options) {
      const auto* found = table.find<api::DeviceClass>(option.class_name);
      if (found != nullptr && found->has_configuration && std::ranges::count(names, option.class_name) == 0) {
        names.push_back(option.class_name);
      }
    }
  }
  return names;
}

/// Whether the change can only have taken devices away from pods that wait.
bool only_takes(const api::ResourceClaim* before, const api::ResourceClaim* after) {
  return before != nullptr && after != nullptr && before->meta == after->meta &&
         after->consumers.size() >= before->consumers.size() &&
         (!before->allocation || (after->allocation && after->allocation->devices == before->allocation->devices));
}

}  // namespace

command::ChangeClaim& LiveScheduler::change_claim(Action action, const api::ResourceClaim& claim, PodId pod) {
  const PodReference reference{
      .namespace_name = claim.meta.namespace_name, .name = claim.meta.name, .uid = claim.meta.uid};
  return std::get<command::ChangeClaim>(commands_.emplace_back(
      command::ChangeClaim{.action = action, .pod = reference_to(pod), .claim = reference, .ticket = ++tickets_}));
}

void LiveScheduler::prepare_claim(const ReserveClaim& write, PodId pod) {
  const api::ResourceClaim& claim = *cluster_.devices().find<api::ResourceClaim>(write.claim);
  command::ChangeClaim& change = change_claim(Action::reserve, claim, pod);
  change.allocation = claim.allocation.value_or(api::Allocation());
  change.configured_classes = configured_classes(claim, cluster_.devices());
  const api::Consumer consumer{.name = change.pod.name, .uid = change.pod.uid};
  const auto [entry, is_new] = claim_holds_.try_emplace(write.claim);
  ClaimHold& hold = entry->second;
  if (is_new) {
    hold.stored = claim;
  }
  if (write.allocates) {
    hold.stored.allocation.reset();
  }
  std::erase_if(hold.stored.consumers,
                [&](const api::Consumer& one) { return write.adds_consumer && one == consumer; });
  hold.allocation = change.allocation;
  hold.consumers.push_back(consumer);
  hold.open.insert(change.ticket);
  claim_waits_[pod].insert(change.ticket);
  ++open_bindings_;
}

void LiveScheduler::free_claim(const FreeClaim& write, PodId pod) {
  change_claim(Action::free, *cluster_.devices().find<api::ResourceClaim>(write.claim), pod);
}

// Two pods that each kept a shared claim's reservation could neither of them free it.
void LiveScheduler::unreserve_claims(PodId id) {
  const api::Pod& pod = cluster_.pod(id).object;
  for (const api::PodClaim& entry : pod.spec->handling->claims) {
    if (const api::ResourceClaim* claim = cluster_.devices().look_up(pod, entry).claim) {
      change_claim(Action::unreserve, *claim, id);
    }
  }
}

void LiveScheduler::take(const news::ClaimChanged& changed, Instant now) {
  set_time(now);
  const command::ChangeClaim& change = changed.change;
  if (change.action != Action::reserve) {
    if (!changed.failure.empty()) {
      spdlog::warn("cannot release the claim {}: {}", change.claim.key(), printable(changed.failure));
    }
    return;
  }
  --open_bindings_;
  if (ClaimHold* hold = find_in(claim_holds_, change.claim.key());
      hold != nullptr && hold->open.erase(change.ticket) > 0) {
    hold->until = std::max(hold->until, changed.version, is_older);
    take_claim(hold->stored, true);
  }
  const std::optional<PodId> id = find(change.pod);
  std::set<std::uint64_t>* tickets = id ? find_in(claim_waits_, *id) : nullptr;
  if (!id || tickets == nullptr || tickets->erase(change.ticket) == 0) {
    return;
  }
  if (!changed.failure.empty()) {
    withdraw(*id, "reserving a claim: " + changed.failure, now);
  } else if (tickets->empty()) {
    claim_waits_.erase(*id);
    bind_if_ready(*id);
  }
}

void LiveScheduler::take_claim(api::ResourceClaim claim, bool exists) {
  const std::string key = claim.meta.key();
  if (ClaimHold* hold = find_in(claim_holds_, key)) {
    if (!exists || claim.meta.uid != hold->stored.meta.uid ||
        (hold->open.empty() && !is_older(claim.version, hold->until))) {
      claim_holds_.erase(key);
    } else {
      hold->stored = claim;
      claim.allocation = claim.allocation.value_or(hold->allocation);
      std::ranges::copy_if(hold->consumers, std::back_inserter(claim.consumers),
                           [&](const api::Consumer& one) { return std::ranges::count(claim.consumers, one) == 0; });
    }
  }
  if (const auto* before = cluster_.devices().find<api::ResourceClaim>(key);
      before == nullptr ? claim.meta.owner->kind_name != "Pod" : !only_takes(before, exists ? &claim : nullptr)) {
    queue_.notify(Changes::hardware);
  }
  cluster_.set_devices(key, exists ? std::optional(std::move(claim)) : std::nullopt);
  if (const auto waiting = awaiting_claims_.extract(key); !waiting.empty()) {
    std::ranges::for_each(waiting.mapped(), [&](PodId pod) { cluster_.pod(pod).node ? void() : enqueue(pod); });
  }
}

void LiveScheduler::await_claim(PodId id, std::string key) {
  const std::string before = std::exchange(doings_[index(id)].awaited, key);
  if (std::set<PodId>* pods = before.empty() ? nullptr : find_in(awaiting_claims_, before);
      pods != nullptr && pods->erase(id) > 0 && pods->empty()) {
    awaiting_claims_.erase(before);
  }
  if (!key.empty()) {
    awaiting_claims_[std::move(key)].insert(id);
  }
}

}  // namespace berth
