#pragma once

#include <string>
#include <string_view>

/// The names under which Swarm's nodes and its services meet, once both are in Kubernetes' terms.
namespace berth::compose {

inline constexpr const char* id_label = "swarm.docker.com/id";
inline constexpr const char* manager_label = "node-role.kubernetes.io/control-plane";
inline constexpr const char* os_label = "kubernetes.io/os";
inline constexpr const char* architecture_label = "kubernetes.io/arch";
inline constexpr const char* engine_label_prefix = "engine.docker.com/";

/// As Go names it, where Docker has the kernel's name.
std::string architecture_name(std::string_view name);
/// The extended resource for one of Swarm's generic ones.
std::string resource_name(std::string_view kind);

}  // namespace berth::compose
