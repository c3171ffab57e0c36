#pragma once

#include "io/compose/manifests.h"
#include "io/compose/project.h"

/// The parts of a service, in Kubernetes' terms. Errors go to the field's DecodeContext.
namespace berth::compose {

/// What runs a service's pods.
enum class Mode : std::uint8_t { replicated, global, job };

/// A service on its way to being a workload.
struct Draft {
  Field service;
  std::string name;
  Mode mode = Mode::replicated;
  std::int64_t replicas = 1;
  Json pod;                        ///< The template.
  bool has_private_files = false;  ///< A secret or a config that only its owner may read.
  bool keeps_data = false;         ///< It writes to a claim or to its node's disk.

  Json& spec() { return pod["spec"]; }
  Json& container() { return pod["spec"]["containers"][0]; }
  [[nodiscard]] bool is_single_pod() const { return mode != Mode::global && replicas <= 1; }
};

/// Decides its mode, and starts its template with a container. `name` is the workload's.
Draft start_draft(const Field& service, std::string name, const Project& project);
/// The Deployment, DaemonSet or Job.
Json workload_of(Draft draft);

// These bear on where it runs.

/// Its image and resources, and what the service says of its surroundings.
void write_container(Draft& draft);
/// A container's `resources`.
Json resources_of(const Field& service);
/// Its constraints, preferences and annotations.
void write_placement(Draft& draft, const Project& project);

struct Ports {
  Json of_container = Json::array();
  Json inside = Json::array();     ///< For the Service by which other services find this one.
  Json published = Json::array();  ///< Those of Swarm's routing mesh, which takes no port from any one node.
};
Ports ports_of(const Field& service);

// These do not, and are written only for Purpose::deploy. Each fails on what Kubernetes could not run as safely.

/// Its command and environment. What came from outside the file goes into a Secret.
void write_environment(Draft& draft, Project& project);
/// Its user, capabilities and security options.
void write_security(Draft& draft);
/// Its volumes, with their claims.
void write_volumes(Draft& draft, Project& project);
/// Its secrets and configs, with their Secrets and ConfigMaps.
void write_files(Draft& draft, Project& project);
/// Mounts a file of the project read-only, out of a Secret. `field` is blamed for any failure.
void mount_local_file(Draft& draft, Project& project, const Field& field, const std::string& path,
                      const std::string& target);
/// The NetworkPolicy that keeps it to its networks, if they keep it from anything.
void write_network_policy(const Draft& draft, const Ports& ports, Project& project);

/// Mounts `source`, which is a pod's volume without its name. A source that is mounted twice is one volume.
void mount(Draft& draft, const Json& source, Json volume_mount);

/// Whether its networks let the outside world reach the ports that it publishes.
bool is_reachable(const Draft& draft, const Project& project);

}  // namespace berth::compose
