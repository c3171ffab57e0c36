#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "api/decode/field.h"
#include "io/http/http_client.h"

namespace berth {

/// A program that prints credentials, as managed clusters use.
struct ExecPlugin {
  enum class InteractiveMode : std::uint8_t { never, if_available, always };

  std::string api_version;
  std::vector<std::string> command;
  std::vector<std::string> environment;  ///< NAME=value.
  InteractiveMode interactive_mode = InteractiveMode::if_available;
  std::string install_hint;
  bool wants_cluster_info = false;
  std::string cluster_config;  ///< JSON from the cluster's entry, for the plugin alone. Empty if there is none.
};

/// What a plugin printed. It holds secrets, and must not be logged.
struct ExecCredential {
  std::string token;
  Certificates client;  ///< With no authority.
  std::chrono::system_clock::time_point renew_at;
  std::uint64_t serial = 0;  ///< Counts up with each run of any plugin.
};

/// From a kubeconfig's `exec` and the entry of its cluster. A command with a slash is relative to `folder`.
ExecPlugin decode_exec_plugin(const api::Field& exec, const api::Field& cluster, const std::filesystem::path& folder);

/// The clients of a process share what a plugin printed, so that a person logs in once. It is run again only if that is
/// due, or has the serial that the caller has found `worn_out`. Any thread may call this.
Result<ExecCredential> get_credential(const ExecPlugin& plugin, const Endpoint& cluster, std::uint64_t worn_out);

}  // namespace berth
