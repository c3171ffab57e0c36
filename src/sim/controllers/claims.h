#pragma once

#include "state/cluster_state.h"

/// Admission and the controllers for claims.
namespace berth {

/// Stores a claim that is being applied, unless one of its name is there. It gets the default class if it names none.
/// Unless it waits for its first consumer, it is then bound to a volume that suits it or, if its class can provision
/// one, to a new one anywhere within the class's allowedTopologies.
void apply_claim(ClusterState& cluster, api::PersistentVolumeClaim claim);

/// Those for a pod's ephemeral volumes that are not there yet.
std::vector<api::PersistentVolumeClaim> missing_ephemeral_claims(const ClusterState& cluster, const api::Pod& pod);
/// Applies those.
void apply_ephemeral_claims(ClusterState& cluster, const api::Pod& pod);

/// The claim as admission leaves it.
api::PersistentVolumeClaim with_default_class(const Storage& storage, api::PersistentVolumeClaim claim);

/// Those that a StatefulSet must make before it makes this pod.
std::vector<api::PersistentVolumeClaim> missing_claims(const ClusterState& cluster, const api::Workload& workload,
                                                       const api::Meta& pod);

/// Gives a StatefulSet's pod a claim of its own for each template, in place of any volume of the template's name.
void apply_claim_templates(ClusterState& cluster, const api::Workload& workload, api::Pod& pod);

/// For a pod that leaves its node. Its ephemeral claims go. A claim that was to be provisioned there is taken to have
/// been, as a volume of that node's zone.
void release_claims(ClusterState& cluster, const api::Pod& pod);

}  // namespace berth
