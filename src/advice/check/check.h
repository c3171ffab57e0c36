#pragma once

#include <span>
#include <vector>

#include "advice/explain/explain.h"
#include "advice/lint/lint.h"
#include "advice/plan/plan.h"
#include "advice/survive/survive.h"

/// What a change makes worse: the cluster with it, against the cluster without it.
namespace berth::check {

/// Those of its own. It has lint's too.
std::span<const lint::Rule> rules();

/// One of the two clusters, once it has been planned.
struct Side {
  SimulatedCluster& cluster;
  Plan plan;
  lint::Report lint;
  Survival survival;  ///< It has no outages unless they were asked for.
};

struct Report {
  lint::Report review;  ///< The errors first.
  std::size_t placed = 0;
  std::size_t new_nodes = 0;
  std::size_t pending_before = 0;
  bool has_prices = false;
  bool is_bill_known = false;  ///< No node without a price comes or goes with the change.
  double price_before = 0;     ///< For an hour.
  double price_after = 0;
  std::size_t unpriced = 0;  ///< The nodes that the second leaves out.

  [[nodiscard]] std::size_t count(lint::Rule::Level level) const;
};

/// Stands for the command line, where a part of the change is a what-if flag.
api::Origin flags_origin();

/// A finding on an object that is no part of the change points at `fallback`. `thoroughness` is for each kind of
/// finding.
Result<Report> compare(const Side& before, const Side& after, const api::Origin& fallback,
                       const Thoroughness& thoroughness);

}  // namespace berth::check
