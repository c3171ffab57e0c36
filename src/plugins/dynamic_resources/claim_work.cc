#include "plugins/dynamic_resources/claim_work.h"

#include <algorithm>

#include "plugins/dynamic_resources/claim_call.h"

namespace berth {
namespace {

std::vector<std::string> configured_classes(const api::ResourceClaim& claim, const DeviceStore& table) {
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

void release(ClaimChange change, BindingHandle& handle) {
  handle.call(std::make_shared<ClaimCall>(std::move(change)), {});
}

class Reserving final : public PreBindWork, public std::enable_shared_from_this<Reserving> {
 public:
  Reserving(DeviceStore& devices, ObjectReference pod, std::vector<ClaimHolds::Reservation> reservations)
      : devices_(devices), pod_(std::move(pod)), reservations_(std::move(reservations)) {}

  void start(BindingHandle& handle) override {
    for (const ClaimHolds::Reservation& reservation : reservations_) {
      const api::ResourceClaim& claim = *devices_.find<api::ResourceClaim>(reservation.claim);
      const std::uint64_t write = devices_.holds().begin(claim, reservation, {.name = pod_.name, .uid = pod_.uid});
      handle.call(std::make_shared<ClaimCall>(ClaimChange{.action = ClaimChange::Action::reserve,
                                                          .pod = pod_,
                                                          .claim = ObjectReference::to(claim.meta),
                                                          .allocation = claim.allocation.value_or(api::Allocation()),
                                                          .configured_classes = configured_classes(claim, devices_)}),
                  [self = shared_from_this(), &handle, key = reservation.claim,
                   write](const ApiCall::Outcome& outcome) { self->note_end(key, write, outcome, handle); });
    }
  }

  Result<bool> poll(Instant /*now*/) override {
    return failure_.empty() ? Result<bool>(ended_ == reservations_.size()) : fail("reserving a claim: {}", failure_);
  }

 private:
  void note_end(const std::string& key, std::uint64_t write, const ApiCall::Outcome& outcome, BindingHandle& handle) {
    ++ended_;
    failure_ = failure_.empty() ? outcome.failure : failure_;
    if (std::optional<api::ResourceClaim> stored = devices_.holds().end(key, write, outcome.version);
        stored && devices_.store_claim(std::move(*stored), true)) {
      handle.notify({.kind = api::ResourceClaim::kind, .action = ActionType::update});
    }
  }

  DeviceStore& devices_;
  ObjectReference pod_;
  std::vector<ClaimHolds::Reservation> reservations_;
  std::size_t ended_ = 0;
  std::string failure_;
};

class Deallocation final : public ClaimRelease {
 public:
  Deallocation(DeviceStore& devices, ClaimChange change)
      : ClaimRelease(change.claim.key()), devices_(devices), change_(std::move(change)) {}

  void send(BindingHandle& handle) const override { release(change_, handle); }

  [[nodiscard]] ClusterEvent simulate() const override {
    if (const auto* stored = devices_.find<api::ResourceClaim>(claim)) {
      api::ResourceClaim freed = *stored;
      freed.allocation.reset();
      freed.consumers.clear();
      devices_.set(claim, std::optional(std::move(freed)));
    }
    return {.kind = api::ResourceClaim::kind, .action = ActionType::update};
  }

 private:
  DeviceStore& devices_;
  ClaimChange change_;
};

}  // namespace

std::shared_ptr<PreBindWork> reserve_claims(DeviceStore& devices, const api::Pod& pod,
                                            std::vector<ClaimHolds::Reservation> reservations) {
  return std::make_shared<Reserving>(devices, ObjectReference::to(pod.meta), std::move(reservations));
}

// Two pods that each kept a shared claim's reservation could neither of them free it.
void unreserve_claims(const DeviceStore& devices, const api::Pod& pod, BindingHandle& handle) {
  for (const api::PodClaim& entry : pod.spec->handling->claims) {
    if (const api::ResourceClaim* claim = devices.look_up(pod, entry).claim) {
      release({.action = ClaimChange::Action::unreserve,
               .pod = ObjectReference::to(pod.meta),
               .claim = ObjectReference::to(claim->meta)},
              handle);
    }
  }
}

std::shared_ptr<const ClaimRelease> deallocate_claim(DeviceStore& devices, const api::ResourceClaim& claim,
                                                     const api::Pod& pod) {
  return std::make_shared<Deallocation>(devices, ClaimChange{.action = ClaimChange::Action::free,
                                                             .pod = ObjectReference::to(pod.meta),
                                                             .claim = ObjectReference::to(claim.meta)});
}

}  // namespace berth
