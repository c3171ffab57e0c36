#pragma once

#include <chrono>
#include <memory>

#include "framework/binding.h"
#include "plugins/dynamic_resources/device_store.h"
#include "plugins/dynamic_resources/extended_resources.h"

namespace berth {

/// What must be written for one pod.
struct ReservationPlan {
  std::vector<ClaimHolds::Reservation> reservations;
  std::vector<plugins::devices::RequestMapping> mappings;  ///< If one of the claims is for its extended resources.
  std::chrono::seconds binding_timeout{};                  ///< For devices with binding conditions.
};

/// Has the pod's claims reserved for it before it is bound. The state already assumes that they are.
std::shared_ptr<PreBindWork> reserve_claims(DeviceStore& devices, const api::Pod& pod, ReservationPlan plan);

/// Takes the pod off its claims, which keep their devices. The claim for its extended resources is deleted.
void unreserve_claims(const DeviceStore& devices, const api::Pod& pod, BindingHandle& handle);

/// Takes a claim's devices back, since its pod cannot go where they are. One for extended resources is deleted.
std::shared_ptr<const ClaimRelease> release_claim(DeviceStore& devices, const api::ResourceClaim& claim,
                                                  const api::Pod& pod);

}  // namespace berth
