#include "plugins/dynamic_resources/claim_work.h"

#include <algorithm>

#include "base/json_text.h"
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
  if (change.action == ClaimChange::Action::remove) {
    handle.patch_status(change.pod, R"({"extendedResourceClaimStatus":null})", {});
  }
  handle.call(std::make_shared<ClaimCall>(std::move(change)), {});
}

ClaimChange taking_back(const api::ResourceClaim& claim, const api::Pod& pod) {
  return {.action = claim.is_for_extended_resources ? ClaimChange::Action::remove : ClaimChange::Action::free,
          .pod = ObjectReference::to(pod.meta),
          .claim = ObjectReference::to(claim.meta)};
}

std::string status_naming(const std::string& claim, const std::vector<plugins::devices::RequestMapping>& mappings) {
  Json all = Json::array();
  for (const auto& [container, resource, request] : mappings) {
    all.push_back({{"containerName", container}, {"resourceName", resource}, {"requestName", request}});
  }
  return text_of(
      {{"extendedResourceClaimStatus", {{"resourceClaimName", claim}, {"requestMappings", std::move(all)}}}});
}

class Reserving final : public PreBindWork, public std::enable_shared_from_this<Reserving> {
 public:
  Reserving(DeviceStore& devices, ObjectReference pod, ReservationPlan plan)
      : devices_(devices), pod_(std::move(pod)), plan_(std::move(plan)), open_calls_(plan_.reservations.size()) {}

  void start(BindingHandle& handle) override {
    deadline_ = handle.now() + plan_.binding_timeout;
    for (const ClaimHolds::Reservation& reservation : plan_.reservations) {
      const api::ResourceClaim& claim = *devices_.find<api::ResourceClaim>(reservation.claim);
      const std::uint64_t write = devices_.holds().begin(claim, reservation, {.name = pod_.name, .uid = pod_.uid});
      ClaimChange change{.action = ClaimChange::Action::reserve,
                         .pod = pod_,
                         .claim = ObjectReference::to(claim.meta),
                         .allocation = claim.allocation.value_or(api::Allocation()),
                         .configured_classes = configured_classes(claim, devices_),
                         .to_create = claim.is_for_extended_resources ? claim.wishes : Shared<api::DeviceClaim>(),
                         .is_timed = awaits_drivers()};
      handle.call(std::make_shared<ClaimCall>(change),
                  [self = shared_from_this(), &handle, change, write](const ApiCall::Outcome& outcome) {
                    self->note_end(change, write, outcome, handle);
                  });
    }
  }

  Result<bool> poll(Instant now) override {
    if (!failure_.empty()) {
      return fail("reserving a claim: {}", failure_);
    }
    if (open_calls_ > 0 || !awaits_drivers()) {
      return open_calls_ == 0;
    }
    for (const ClaimHolds::Reservation& reservation : plan_.reservations) {
      const auto* claim = devices_.find<api::ResourceClaim>(reservation.claim);
      if (claim == nullptr || !claim->allocation) {
        return fail("the claim {} has lost its devices", reservation.claim);
      }
      const Result<bool> is_ready = claim->is_ready_to_bind();
      if (is_ready != true) {
        return is_ready && now >= deadline_
                   ? fail("the devices of the claim {} did not become ready in time", reservation.claim)
                   : is_ready;
      }
    }
    return true;
  }

  [[nodiscard]] Instant deadline() const override { return open_calls_ == 0 ? deadline_ : Instant::max(); }
  void stop(BindingHandle& /*handle*/) override { is_stopped_ = true; }

 private:
  [[nodiscard]] bool awaits_drivers() const { return devices_.features().has(api::Feature::dra_binding_conditions); }

  void note(const ApiCall::Outcome& outcome) {
    --open_calls_;
    failure_ = failure_.empty() ? outcome.failure : failure_;
  }

  void note_end(const ClaimChange& change, std::uint64_t write, const ApiCall::Outcome& outcome,
                BindingHandle& handle) {
    note(outcome);
    if (std::optional<api::ResourceClaim> stored = devices_.holds().end(change.claim.key(), write, outcome.version)) {
      const bool exists = !stored->meta.uid.empty() || !outcome.version.empty();
      if (devices_.store_claim(std::move(*stored), exists)) {
        handle.notify({.kind = api::ResourceClaim::kind, .action = ActionType::update});
      }
    }
    if (change.to_create && failure_.empty() && !is_stopped_) {
      ++open_calls_;
      handle.patch_status(pod_, status_naming(change.claim.name, plan_.mappings),
                          [self = shared_from_this()](const ApiCall::Outcome& patched) { self->note(patched); });
    }
  }

  DeviceStore& devices_;
  ObjectReference pod_;
  ReservationPlan plan_;
  std::size_t open_calls_;
  Instant deadline_ = Instant::max();
  std::string failure_;
  bool is_stopped_ = false;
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
      devices_.set(claim, freed.is_for_extended_resources ? std::nullopt : std::optional(std::move(freed)));
    }
    return {.kind = api::ResourceClaim::kind, .action = ActionType::update};
  }

 private:
  DeviceStore& devices_;
  ClaimChange change_;
};

}  // namespace

std::shared_ptr<PreBindWork> reserve_claims(DeviceStore& devices, const api::Pod& pod, ReservationPlan plan) {
  return std::make_shared<Reserving>(devices, ObjectReference::to(pod.meta), std::move(plan));
}

// Two pods that each kept a shared claim's reservation could neither of them free it.
void unreserve_claims(const DeviceStore& devices, const api::Pod& pod, BindingHandle& handle) {
  if (const api::ResourceClaim* claim = devices.extended_claim_of(pod.meta)) {
    release(taking_back(*claim, pod), handle);
  }
  for (const api::PodClaim& entry : pod.spec->handling->claims) {
    if (const api::ResourceClaim* claim = devices.look_up(pod, entry).claim) {
      release({.action = ClaimChange::Action::unreserve,
               .pod = ObjectReference::to(pod.meta),
               .claim = ObjectReference::to(claim->meta)},
              handle);
    }
  }
}

std::shared_ptr<const ClaimRelease> release_claim(DeviceStore& devices, const api::ResourceClaim& claim,
                                                  const api::Pod& pod) {
  return std::make_shared<Deallocation>(devices, taking_back(claim, pod));
}

}  // namespace berth
