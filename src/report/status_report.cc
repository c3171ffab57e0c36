#include "report/status_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/explain/explain_words.h"
#include "report/footer.h"
#include "report/shortfall_report.h"
#include "report/sizing_report.h"
#include "report/survive_report.h"
#include "sim/autoscalers/node_autoscaling.h"

namespace berth::report {
namespace {

/// " in shop" with -n, and otherwise nothing.
std::string scope_of(const ReportContext& scene) {
  return scene.only_namespace.empty() ? "" : " in " + scene.only_namespace;
}

std::string mention_new_nodes(const Plan& plan, bool has_causes, const ReportContext& scene) {
  const auto waiting = static_cast<std::size_t>(std::ranges::count_if(plan.placed, [&](const Placement& one) {
    return scene.simulated.autoscaling().is_on_new_node(one.pod) &&
           !scene.cluster().pod(one.pod).shape->owner->ties_to_node();
  }));
  if (waiting == 0) {
    return "";
  }
  return fmt::format(" An autoscaler would add a node for {}.{}", counted(waiting, "other pod"),
                     has_causes ? " The counts below include the new nodes." : "");
}

}  // namespace

Topic pending_topic(const std::vector<PendingCase>& cases, const Plan& plan, const ReportContext& scene) {
  const std::string waiting_for_others = count_left_to_others(scene);
  Topic topic{.key = "pending",
              .title = "Pending",
              .summary = cases.empty() ? "No pod is Pending." : count_pending(cases, scene.cluster()),
              .is_fine = plan.is_complete(),
              .command = scene.berth({"explain"})};
  if (!waiting_for_others.empty()) {
    topic.summary = (cases.empty() ? "" : topic.summary + " ") + waiting_for_others;
  }
  for (const bool has_plain_cause : {true, false}) {
    for (const PendingCase& one : cases) {
      if (one.answer.has_value() == has_plain_cause) {
        topic.items.push_back({workload_of(scene.cluster().pod(one.pods.front()).object.meta).to_string(), one.why()});
      }
    }
  }
  for (const UncreatedPods& pods : plan.shortfalls.not_created) {
    topic.items.push_back(
        {pods.workload.to_string(),
         as_sentence(fmt::format("{} not created: {}", counted(pods.count, "pod"), why_not_created(pods)))});
  }
  for (const FailedPod& pod : plan.shortfalls.not_running) {
    topic.items.push_back(
        {pod.pod, as_sentence(fmt::format("It cannot start on {}: {}", pod.node, pod.failure.message))});
  }
  if (const std::size_t others = plan.shortfalls.pods_not_created() + plan.shortfalls.not_running.size(); others > 0) {
    topic.summary +=
        fmt::format(" {} {} not created, or cannot start.", counted(others, "pod"), others == 1 ? "is" : "are");
  }
  topic.summary += mention_new_nodes(plan, !cases.empty(), scene);
  for (const ScenarioResult::Displaced& pod : plan.scenario_result.displaced) {
    if (pod.eviction_outcome == EvictionOutcome::lost) {
      topic.items.push_back({pod.pod, "It would be evicted and not recreated, for lack of a controller."});
    }
  }
  for (const auto& [budget, victims] : plan.scenario_result.broken_budgets) {
    topic.items.push_back({budget, "Preemption would break this disruption budget."});
  }
  for (const Blocked& pod : plan.scenario_result.blocked) {
    topic.items.push_back({pod.pod, fmt::format("The disruption budget {} blocks its eviction.", pod.budget)});
  }
  for (const Rollout& rollout : plan.rollouts) {
    topic.summary += rollout.is_stuck ? fmt::format(" The rollout of {} stalls.", rollout.workload.to_string()) : "";
  }
  return topic;
}

Topic zone_topic(const std::vector<Weakness>& weaknesses, std::size_t zones, const ReportContext& scene) {
  Topic topic{.key = "zoneLoss",
              .title = "Losing a zone",
              .summary = fmt::format("Every workload{} would survive the loss of any one zone.", scope_of(scene)),
              .is_fine = weaknesses.empty(),
              .command = scene.berth({"survive", "--by", "zone"})};
  if (zones < 2) {
    topic.summary = zones == 0 ? "The nodes have no zone labels, so this was not tried."
                               : "All nodes are in one zone, so this was not tried.";
    topic.command = scene.berth({"survive"});
  } else if (!weaknesses.empty()) {
    const auto down = static_cast<std::size_t>(
        std::ranges::count_if(weaknesses, [](const Weakness& one) { return !one.fatal.empty(); }));
    topic.summary = down == 0 ? "" : fmt::format("{} could lose every replica.", counted(down, "workload"));
    if (down < weaknesses.size()) {
      topic.summary += fmt::format("{}{} could be left short of replicas.", down == 0 ? "" : " ",
                                   counted(weaknesses.size() - down, down == 0 ? "workload" : "other workload"));
    }
  }
  for (const Weakness& one : weaknesses) {
    topic.items.push_back({one.workload.to_string(), harm_of(one) + " " + one.cause});
  }
  return topic;
}

Topic upgrade_topic(const upgrade::Roll& roll, const ReportContext& scene) {
  Topic topic{.key = "upgrade",
              .title = "Upgrading",
              .summary = fmt::format("{}{} would block the replacement of the nodes.",
                                     roll.blockers.empty() ? "Nothing" : counted(roll.blockers.size(), "thing"),
                                     scope_of(scene)),
              .is_fine = roll.blockers.empty() && roll.downtimes.empty(),
              .command = scene.berth({"upgrade"})};
  if (!roll.downtimes.empty()) {
    topic.summary += fmt::format(" {} would be down for a while.", counted(roll.downtimes.size(), "workload"));
  }
  for (const upgrade::Blocker& blocker : roll.blockers) {
    topic.items.push_back({blocker.subject, as_sentence(blocker.reason)});
  }
  return topic;
}

Topic waste_topic(const cost::Bill& bill, const sizing::Sizing& sizing, const ReportContext& scene) {
  const auto monthly = [&](double hourly) { return money(hourly * cost::hours_in_a_month, !sizing.is_asked_for); };
  const auto idle_part = [&](const cost::Bill::Pool& pool) {
    return fmt::format("{:.0f} of {:.0f} CPUs and {:.0f} of {:.0f} GiB", pool.idle.cpus, pool.all.cpus,
                       pool.idle.gibibytes, pool.all.gibibytes);
  };
  Topic topic{.key = "waste",
              .title = "Waste",
              .summary = fmt::format("In the whole cluster, {} are not requested by any pod.", idle_part(bill.total)),
              .command = scene.berth({"cost"})};
  if (bill.total.all.price > 0) {
    topic.summary += fmt::format(
        " That is {} of the {} a month{}.", monthly(bill.total.idle.price), monthly(bill.total.all.price),
        bill.unpriced.empty() ? ""
                              : fmt::format(", not counting {} with no price", counted(bill.unpriced.size(), "node")));
  }
  if (!sizing.removable.empty()) {
    topic.summary += fmt::format(" {} could be removed.", counted(sizing.removable.size(), "node"));
  }
  return topic;
}

void write_table(const Page& page, const std::vector<Topic>& topics) {
  const auto troubled = static_cast<std::size_t>(std::ranges::count(topics, false, &Topic::is_fine));
  if (troubled > 0) {
    page.line(fmt::format("{} {} attention.", counted(troubled, "thing"), troubled == 1 ? "needs" : "need"), Tone::bad);
  } else if (page.not_judged.empty()) {
    page.line("Nothing needs attention.", Tone::good);
  } else {
    page.line("berth found no problem, but could not judge everything.", Tone::warning);
  }
  for (const Topic& topic : topics) {
    page.line("");
    page.line(topic.title, Tone::strong);
    page.line("  " + topic.summary, topic.is_fine ? Tone::plain : Tone::bad);
    Table table("  ");
    const std::size_t shown = page.complete ? topic.items.size() : std::min(topic.items.size(), most_topic_items);
    for (const Topic::Item& item : std::span(topic.items).first(shown)) {
      table.row({{.text = item.subject, .tone = Tone::warning}, {.text = item.problem}});
    }
    shown > 0 ? table.print(page) : void();
    page.line(shown < topic.items.size() ? fmt::format("  For these and {} more:", topic.items.size() - shown)
                                         : "  For more:",
              Tone::faint);
    page.command({topic.command}, 4);
  }
}

void write_json(const Page& page, const std::vector<Topic>& topics) {
  Json report = roomy_object();
  for (const Topic& topic : topics) {
    Json items = Json::array();
    for (const Topic::Item& item : topic.items) {
      items.push_back({{"subject", item.subject}, {"problem", item.problem}});
    }
    report[std::string(topic.key)] = {
        {"ok", topic.is_fine}, {"summary", topic.summary}, {"items", std::move(items)}, {"command", topic.command}};
  }
  print(page, std::move(report));
}

}  // namespace berth::report
