#pragma once

#include "advice/sizing/recommend.h"
#include "advice/sizing/sizer.h"
#include "report/explain/fix_report.h"
#include "report/table.h"

namespace berth::report {

/// "$1,234", or with cents for a small amount.
std::string dollars(double amount);
/// The prices of a NodePools file are in any currency, and get no sign.
std::string money(double amount, bool is_in_dollars);
/// A sentence, from two prices for an hour.
std::string bill_change(double before, double after, bool is_in_dollars);
Json describe_bill_change(double before, double after);
/// "m5.large, spot, in us-east-1a", as far as those are known.
std::string kind_of(const scaling::NodeSummary& node);
/// Who adds the node, and what it may be.
std::string launch_sentence(const scaling::NewNode& node);

Json describe(const scaling::NodeSummary& node);
Json describe(const scaling::NewNode& node);
Json describe_new_nodes(const SimulatedCluster& cluster);
/// The workloads whose pods are on new nodes.
void write_waits(const Page& page, const SimulatedCluster& cluster);

/// For one pod.
void write_pool_refusals(const Page& page, const std::vector<scaling::NoScaleUp>& unprovided);
/// For several.
void write_table(const Page& page, const std::vector<scaling::NoScaleUp>& unprovided);
Json describe(const std::vector<scaling::NoScaleUp>& unprovided);

/// It follows the table of a plan.
void write_table(const Page& page, const sizing::Sizing& sizing);
void add_sizing(const sizing::Sizing& sizing, Json& plan);

/// A strategic merge patch, or for a custom resource a JSON patch. Null where nothing changes.
Json patch_of(const sizing::WorkloadAdvice& advice);
/// Empty where nothing changes.
std::string patch_command(const sizing::WorkloadAdvice& advice, const ReportContext& scene);
void write_table(const Page& page, const sizing::Recommendation& advice, const ReportContext& scene);
void write_json(const Page& page, const sizing::Recommendation& advice, const ReportContext& scene);

}  // namespace berth::report
