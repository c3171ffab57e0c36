#pragma once

#include "advice/cost/action.h"
#include "advice/gpus/inventory.h"

namespace berth::cost {

struct CostOptions {
  Headroom headroom = Headroom::none;
  const sizing::Recommendation* requests = nullptr;  ///< Null where there is no usage to go by.
  Scheduler* packing_scheduler = nullptr;            ///< See Prospects.
  std::string packing_configuration;
  std::function<void(std::size_t done, std::size_t total)> progress;
};

struct CostReport {
  bool has_prices = false;
  bool is_in_dollars = false;
  Headroom headroom = Headroom::none;
  Bill bill;
  Amount planned;  ///< With the nodes that the autoscalers add for the pods that have none.
  Amount at_rest;  ///< Once they have also removed and replaced what they will. Each saving is counted from this.
  CheapestFleet cheapest;
  std::vector<GpuStock> gpus;
  std::vector<Action> actions;       ///< The largest saving first. Each is for that action alone.
  std::vector<Action> choices;       ///< Those that only the user can judge: arm64 and spot.
  std::vector<std::string> pending;  ///< The pods that no node takes, and that the fleet leaves out.
};

/// Requires a cluster that has been planned, and its bill from before that. The cluster is left as it was.
CostReport review_cost(SimulatedCluster& cluster, Bill bill, const CostOptions& options);

}  // namespace berth::cost
