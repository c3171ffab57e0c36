#pragma once

#include "cluster/cluster_state.h"

/// Admission and the controllers for claims, offline.
namespace berth {

/// Stores a claim that is being applied, unless one of its name is there. It gets the default class if it names none.
/// Unless it waits for its first consumer, it is then bound to a volume that suits it or, if its class can provision
/// one, to a new one anywhere within the class's allowedTopologies.
void apply_claim(ClusterState& cluster, api::Claim claim);

/// Applies the claims for a pod's ephemeral volumes.
void apply_ephemeral_claims(ClusterState& cluster, const api::Pod& pod);

}  // namespace berth
