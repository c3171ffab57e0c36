#pragma once

#include "advice/plan/plan.h"
#include "advice/sizing/sizer.h"
#include "report/json.h"
#include "report/table.h"

namespace berth::report {

/// The plan by workload, why each Pending group is so, and how full the nodes end up.
/// It asks the scheduler about the Pending groups that it shows, and changes nothing.
void write_table(const Page& page, const Plan& plan, const ClusterState& cluster, Scheduler& scheduler);
/// The part of that which tells of the pods that a what-if displaces.
void write_scenario_result(const Page& page, const ScenarioResult& scenario_result, const ClusterState& cluster);

/// `sizing` may be null.
Json describe(const Plan& plan, const ClusterState& cluster, const sizing::Sizing* sizing = nullptr);
void write_json(const Page& page, const Plan& plan, const ClusterState& cluster, const sizing::Sizing* sizing);

/// One of two plans of the same input.
struct ComparedPlan {
  std::string configuration;
  const Plan& plan;
  const ClusterState& cluster;
};

void write_comparison(const Page& page, const ComparedPlan& first, const ComparedPlan& second);
/// The first plan, with the second and their differences added.
void write_comparison_json(const Page& page, const ComparedPlan& first, const ComparedPlan& second);

/// The node of the pod that has this name at the end. Empty if there is no such pod, or it is Pending.
std::string final_node(const ClusterState& cluster, const std::string& pod);

}  // namespace berth::report
