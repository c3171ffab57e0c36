#pragma once

#include <span>
#include <string>
#include <vector>

#include "advice/lint/object_index.h"
#include "scheduler/scheduler.h"
#include "sim/simulated_cluster.h"

namespace berth::lint {

class RuleContext;

struct Rule {
  enum class Level : std::uint8_t { warning, error };  ///< An error keeps pods Pending, or blocks a rollout or a drain.

  std::string_view id;
  Level level;
  bool needs_nodes;
  std::string_view summary;
  void (*check)(RuleContext& review);
};

std::span<const Rule> rules();

struct Thresholds {
  double cpu_overcommit = 3;
  double memory_overcommit = 1.5;
  double limit_ratio = 10;
  double heap_percent = 70;
  double least_available = 2;
  double high_priority = 1000;
  double high_priority_percent = 50;
};

/// A threshold by the name that users know it by.
struct ThresholdFlag {
  std::string_view name;
  double Thresholds::* value;
  std::string_view meaning;
};

std::span<const ThresholdFlag> dials();

struct Settings {
  std::vector<const Rule*> enabled;
  Thresholds thresholds;
  bool applied_only = false;  ///< The present state is then only the background.
};

/// With no `only`, all rules but those in `disabled`. An assignment is "NAME=NUMBER".
Result<Settings> make_settings(const std::vector<std::string>& only, const std::vector<std::string>& disabled,
                               const std::vector<std::string>& assignments);

struct Finding {
  const Rule* rule;
  std::string file;
  std::uint32_t line;
  std::string object;
  std::string message;
  std::string fix;  ///< Only check knows of any.
};

struct Report {
  std::vector<Finding> findings;     ///< By file and line.
  std::vector<const Rule*> skipped;  ///< For want of nodes.
};

/// What is judged. The cluster has been planned, so that what is being applied has its place.
struct LintInput {
  const ObjectIndex& inventory;
  Scheduler& scheduler;
  SimulatedCluster* cluster;                 ///< Null if the input holds no nodes.
  std::vector<api::Origin> profile_origins;  ///< By profile. Empty without a configuration file.
};

Report review(const LintInput& material, const Settings& settings);

}  // namespace berth::lint
