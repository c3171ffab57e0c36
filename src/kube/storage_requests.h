#pragma once

#include "api/storage.h"
#include "net/http_client.h"

/// Each of these is refused if its object has changed since the version given.
namespace berth {

/// Sets the volume's claimRef, from which the volume controller completes the binding.
HttpRequest reserve_volume(const api::PersistentVolume& volume, const api::Claim& claim);
/// Tells the claim's provisioner which node the volume is for.
HttpRequest select_node(const api::Claim& claim, const std::string& node);

}  // namespace berth
