#pragma once

#include <string>
#include <vector>

#include "advice/cost/bill.h"
#include "advice/sizing/sizer.h"
#include "advice/survive/weakness.h"
#include "advice/upgrade/node_roll.h"
#include "report/explain/fix_report.h"

namespace berth::report {

/// The short form of one command's answer. It refers to no cluster.
struct Topic {
  struct Item {
    std::string subject;
    std::string problem;
  };

  std::string_view key;  ///< In JSON.
  std::string_view title;
  std::string summary;
  std::vector<Item> items;  ///< The worst first.
  bool is_fine = true;
  std::string command;  ///< That tells more.
};

/// How many items of a topic the table shows.
inline constexpr std::size_t most_topic_items = 3;

Topic pending_topic(const std::vector<PendingCase>& cases, const Plan& plan, const ReportContext& scene);
/// `zones` is how many were tried.
Topic zone_topic(const std::vector<Weakness>& weaknesses, std::size_t zones, const ReportContext& scene);
Topic upgrade_topic(const upgrade::Roll& roll, const ReportContext& scene);
Topic waste_topic(const cost::Bill& bill, const sizing::Sizing& sizing, const ReportContext& scene);

void write_table(const Page& page, const std::vector<Topic>& topics);
void write_json(const Page& page, const std::vector<Topic>& topics);

}  // namespace berth::report
