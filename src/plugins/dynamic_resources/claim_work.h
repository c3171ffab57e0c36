#pragma once

#include <memory>

#include "framework/binding.h"
#include "plugins/dynamic_resources/device_store.h"

namespace berth {

/// Has the pod's claims reserved for it before it is bound. The state already assumes that they are.
std::shared_ptr<PreBindWork> reserve_claims(DeviceStore& devices, const api::Pod& pod,
                                            std::vector<ClaimHolds::Reservation> reservations);

/// Takes the pod off its claims, which keep their devices.
void unreserve_claims(const DeviceStore& devices, const api::Pod& pod, BindingHandle& handle);

/// Takes a claim's devices back, since its pod cannot go where they are.
std::shared_ptr<const ClaimRelease> deallocate_claim(DeviceStore& devices, const api::ResourceClaim& claim,
                                                     const api::Pod& pod);

}  // namespace berth
