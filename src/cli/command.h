#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "advice/plan/what_if_options.h"
#include "api/kube_version.h"
#include "apps/agent/agent.h"
#include "apps/webhook/webhook.h"
#include "base/error.h"
#include "io/http/http_server.h"
#include "io/kube/certificate_files.h"
#include "io/kube/kubeconfig.h"
#include "io/prices/price_list.h"
#include "serve/settings.h"

/// The commands, and their options as the command line gave them. An Error is bad input or usage, and exit code 2.
namespace berth::cli {

enum class Outcome : std::uint8_t { fine = 0, pending = 1 };

struct VersionOptions {
  std::optional<api::KubeVersion> version;
  std::vector<std::string> feature_gates;
};

struct OfflineOptions {
  struct Source {
    std::string path;
    bool applied;
  };

  std::string command;  ///< The name of the one that runs.
  std::vector<Source> sources;
  bool live = false;
  ClusterChoice cluster;
  std::optional<ClusterAccess> pinned;  ///< What that once led to. Someone may switch the kubeconfig's context since.
  std::string config;
  VersionOptions kubernetes;
  std::uint64_t seed = 0;
  std::string namespace_name;
  bool all_namespaces = false;
  std::string output = "table";
  std::vector<std::string> ignored_kinds;
  std::vector<std::string> workload_kinds;
  std::vector<std::string> enabled_admission_plugins;
  std::vector<std::string> disabled_admission_plugins;
  bool asks_server = false;  ///< By a dry run of each pod that would be made.
  bool is_strict = false;
  bool all = false;
  bool timings = false;
  WhatIf what_if;
  std::string compared_config;
  std::string node_pools;
  std::vector<PriceSource> price_lists;
  std::string price_token_file;
  bool forbids_new_nodes = false;
  bool is_quiet = false;        ///< For input that has been read before, and warned of then.
  std::string progress_suffix;  ///< Tells the progress bars of a second cluster from those of the first.

  [[nodiscard]] Result<ClusterAccess> access() const { return pinned ? *pinned : find_cluster(cluster); }
};

struct UpgradeOptions {
  std::vector<std::string> nodes;  ///< Empty for all but the control plane's.
  std::size_t surge = 1;
  std::size_t max_unavailable = 0;
  std::optional<api::KubeVersion> target;
};

struct LintOptions {
  std::vector<std::string> only;
  std::vector<std::string> disabled;
  std::vector<std::string> thresholds;
  bool applied_only = false;
  bool lists_rules = false;
};

struct CheckOptions {
  LintOptions lint;
  std::string fail_on = "error";
  std::string outage;  ///< As survive's --by. Empty for none.
};

struct RebalanceOptions {
  std::vector<std::string> goals;  ///< Empty for all.
  std::string to_fit;
  std::vector<std::string> to_empty;
  std::string surge = "when-needed";
  std::optional<bool> cordons;
  std::string by = "requests";
  double hot_above = 80;
  double empty_below = 50;
  std::string policy;
  std::optional<std::size_t> most_moves;
  bool evicts = false;
  bool undoes = false;
  std::optional<std::chrono::milliseconds> timeout;
  std::optional<std::chrono::milliseconds> interval;
};

struct RecommendOptions {
  std::string prometheus;
  std::string token_file;
  std::optional<std::chrono::milliseconds> history;
  std::optional<std::chrono::milliseconds> step;
  std::vector<std::string> cpu_files;
  std::vector<std::string> memory_files;
};

struct CostChoices {
  RecommendOptions usage;
  std::string survive;  ///< "node", "zone" or empty.
};

struct ServeOptions {
  ClusterChoice cluster;
  std::string config;
  VersionOptions kubernetes;
  std::uint64_t seed = 0;
  std::string master;
  double qps = 0;
  std::int32_t burst = 0;
  std::optional<std::chrono::milliseconds> flush_interval;

  bool leader_elect = true;
  bool has_leader_elect = false;  ///< Not an optional<bool>, which CLI11 takes for a counter and sets to zero.
  std::optional<std::chrono::milliseconds> lease_duration;
  std::optional<std::chrono::milliseconds> renew_deadline;
  std::optional<std::chrono::milliseconds> retry_period;
  std::string lease_name;
  std::string lease_namespace;
  bool has_peers = false;
  std::string partition_label{api::zone_label};

  Listener listener{.port = 10259};
  CertificateFiles certificate_files;
  std::string authentication_kubeconfig;
  std::string authorization_kubeconfig;
  bool skips_lookup = false;
  std::vector<std::string> open_paths{"/healthz", "/readyz", "/livez"};

  bool is_shadow = false;
  std::optional<std::chrono::milliseconds> settling_time;
  HealingSettings healing;
  TracingSettings tracing;
  bool follows_jobs = false;

  std::string logging_format = "text";
  int verbosity = 0;
  std::vector<std::string> foreign_flags;
};

struct AgentOptions {
  ClusterChoice cluster;
  agent::Settings settings;
  bool removes_topologies = false;
  CertificateFiles certificate_files;
  std::optional<std::chrono::milliseconds> interval;
  std::optional<std::chrono::milliseconds> smoothing;
  std::optional<std::chrono::milliseconds> heartbeat;
  std::string logging_format = "text";
};

struct WebhookOptions {
  ClusterChoice cluster;
  webhook::Settings settings;
  CertificateFiles certificate_files;
  std::string logging_format = "text";
};

struct TrustOptions {
  std::string image;
  std::string sbom;
  std::string scan;
  std::string bundle;
  std::string payload;
  std::string signature;
  std::string certificate;
  std::string chain;
  std::optional<std::chrono::milliseconds> lifetime;
};

Result<Outcome> status(const OfflineOptions& options);
Result<Outcome> run_ui(OfflineOptions options, int port);
Result<Outcome> run_check(const OfflineOptions& options, const CheckOptions& choices);
Result<Outcome> plan(const OfflineOptions& options);
/// With no name, everything that is Pending.
Result<Outcome> explain(const OfflineOptions& options, const std::string& name);
Result<Outcome> capacity(const OfflineOptions& options, const std::string& name, std::optional<std::size_t> most);
Result<Outcome> survive(const OfflineOptions& options, const std::string& by);
Result<Outcome> run_upgrade(const OfflineOptions& options, const UpgradeOptions& choices);
Result<Outcome> run_lint(const OfflineOptions& options, const LintOptions& choices);
Result<Outcome> run_rebalance(OfflineOptions options, const RebalanceOptions& choices);
Result<Outcome> recommend(const OfflineOptions& options, const RecommendOptions& choices);
Result<Outcome> review_cost(OfflineOptions options, const CostChoices& choices);
Result<Outcome> simulate(const OfflineOptions& options, const std::string& load_file);
Result<Outcome> snapshot(OfflineOptions options);
Result<Outcome> convert(const OfflineOptions& options);
Result<Outcome> grade_image(const OfflineOptions& options, const TrustOptions& choices);
Result<Outcome> run_webhook(const WebhookOptions& options);
Result<Outcome> serve(const ServeOptions& options);
Result<Outcome> run_agent(const AgentOptions& options);

}  // namespace berth::cli
