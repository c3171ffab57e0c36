#pragma once

#include "compose/values.h"
#include "compose/variables.h"

/// The parts of a service, in Kubernetes' terms. Errors go to the field's Reading.
namespace berth::compose {

/// Adds the container to a pod's spec, with what the service says of its surroundings.
void write_container(const Field& service, const std::string& name, const Variables& variables, Json& spec);

/// A container's `resources`.
Json resources_of(const Field& service);

/// Adds to a pod's template. `own` are the labels that tell the service's pods from others.
void write_placement(const Field& service, const Json& own, Json& pod);

struct Ports {
  Json of_container = Json::array();
  Json inside = Json::array();     ///< For the Service by which other services find this one.
  Json published = Json::array();  ///< Those of Swarm's routing mesh, which takes no port from any one node.
};
Ports ports_of(const Field& service);

}  // namespace berth::compose
