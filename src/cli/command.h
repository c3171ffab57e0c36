#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"
#include "kube/kubeconfig.h"

/// The commands, and their options as the command line gave them. An Error is bad input or usage, and exit code 2.
namespace berth::cli {

enum class Outcome : std::uint8_t { fine = 0, pending = 1 };

struct OfflineOptions {
  struct Source {
    std::string path;
    bool applied;
  };

  std::vector<Source> sources;
  bool live = false;
  ClusterChoice cluster;
  std::string config;
  std::uint64_t seed = 0;
  std::string namespace_name;
  std::string output = "table";
  bool all = false;
  bool timings = false;
};

struct ServeOptions {
  ClusterChoice cluster;
  std::string config;
  std::uint64_t seed = 0;
  std::optional<bool> leader_elect;
  std::string bind_address = "0.0.0.0";
  int secure_port = 10259;
  std::string certificate_file;
  std::string key_file;
  std::vector<std::string> open_paths{"/healthz", "/readyz", "/livez"};
  int verbosity = 0;
};

Result<Outcome> plan(const OfflineOptions& options);
Result<Outcome> explain(const OfflineOptions& options, const std::string& pod);
Result<Outcome> serve(const ServeOptions& options);

}  // namespace berth::cli
