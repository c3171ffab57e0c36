#include "report/upgrade_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "api/features.h"
#include "base/text.h"
#include "report/footer.h"

namespace berth::report {
namespace {

constexpr std::size_t most_upgrade_rows = 20;
constexpr std::size_t most_names_in_a_row = 3;

std::size_t nodes_replaced(const upgrade::Roll& roll) {
  std::size_t count = 0;
  for (const upgrade::Step& step : roll.steps) {
    count += step.nodes.size();
  }
  return count;
}

std::vector<std::string> minor_names(const std::vector<api::KubeVersion>& versions) {
  std::vector<std::string> names;
  std::ranges::transform(versions, std::back_inserter(names), &api::KubeVersion::minor_name);
  return names;
}

void write_blockers(const Page& page, const std::vector<upgrade::Blocker>& blockers) {
  const std::size_t shown = page.shown(blockers.size(), most_upgrade_rows);
  for (const upgrade::Blocker& blocker : std::span(blockers).first(shown)) {
    page.line("");
    page.line(fmt::format("{}: {}", blocker.subject, blocker.reason), Tone::bad);
    if (!blocker.pods.empty()) {
      page.line("  Pods: " + page.abridged(blocker.pods, most_names_in_a_row), Tone::faint);
      page.line("  Nodes that cannot be drained: " + page.abridged(blocker.nodes, most_names_in_a_row), Tone::faint);
    }
    page.line("  Fix: " + blocker.fix);
    if (!blocker.command.empty()) {
      page.command({blocker.command}, 4);
    }
  }
  page.left_out(blockers.size() - shown, "blocker");
}

void write_roll(const Page& page, const upgrade::Roll& roll) {
  page.line(fmt::format("Replacing {} takes {}, and the cluster peaks at {}.", counted(nodes_replaced(roll), "node"),
                        counted(roll.steps.size(), "step"), counted(roll.peak_nodes, "node")));
  if (!roll.blockers.empty()) {
    page.headline(fmt::format("The upgrade has {}.", counted(roll.blockers.size(), "blocker")), Tone::bad);
  } else if (!roll.downtimes.empty()) {
    page.headline(fmt::format("Nothing blocks the upgrade, but {} would be down for a while.",
                              counted(roll.downtimes.size(), "workload")),
                  Tone::bad);
  } else {
    page.headline("Nothing blocks the upgrade.", Tone::good);
  }
  write_blockers(page, roll.blockers);
  std::vector<std::vector<Cell>> rows;
  for (const auto& [workload, downtime] : roll.downtimes) {
    std::vector<std::string> steps;
    std::ranges::transform(downtime.steps, std::back_inserter(steps),
                           [](std::size_t step) { return std::to_string(step); });
    rows.push_back({{.text = workload.to_string(), .tone = Tone::bad},
                    {.text = std::to_string(downtime.replicas)},
                    {.text = page.abridged(steps, most_names_in_a_row)}});
  }
  write_rows(page, {"LOSES EVERY READY REPLICA", "PODS", "IN STEP"}, std::exchange(rows, {}), most_upgrade_rows,
             "workload");
  for (const auto& [budget, pods] : roll.waits) {
    rows.push_back({{.text = budget}, {.text = page.abridged(pods, most_names_in_a_row)}});
  }
  write_rows(page, {"BUDGET THAT SLOWS THE DRAIN", "PODS THAT WAIT THEIR TURN"}, std::exchange(rows, {}),
             most_upgrade_rows, "budget");
  for (const upgrade::Step& step : roll.steps) {
    rows.push_back({{.text = std::to_string(rows.size() + 1)},
                    {.text = page.abridged(step.nodes, most_names_in_a_row)},
                    {.text = step.zone.empty() ? "-" : step.zone},
                    {.text = std::to_string(step.surge)},
                    {.text = std::to_string(step.evicted)}});
  }
  write_rows(page, {"STEP", "NODES", "ZONE", "SURGE", "EVICTED"}, std::move(rows), most_upgrade_rows, "step");
}

void write_change(const Page& page, const upgrade::VersionChange& change) {
  const api::VersionChoice target{.found = change.target, .source = api::VersionChoice::Source::flag};
  page.line("");
  if (!change.steps.empty()) {
    page.line(fmt::format("Upgrade the control plane before the nodes{} to {}.",
                          change.steps.size() > 1 ? ", one minor version at a time:" : ",",
                          fmt::join(minor_names(change.steps), ", then ")));
  }
  if (const api::Release& release = api::nearest_release(change.target);
      !release.is_verified || release.version.minor != change.target.minor) {
    page.line(fmt::format("It is simulated as {}.", target.to_string()), Tone::faint);
  }
  page.line(
      fmt::format("{} would stop working with {}{}", change.is_harmless() ? "Nothing that berth checked" : "These",
                  change.target.minor_name(), change.is_harmless() ? "." : ":"),
      change.is_harmless() ? Tone::good : Tone::bad);
  std::vector<std::vector<Cell>> rows;
  const auto flush = [&](const std::vector<std::string>& titles, std::string_view noun) {
    write_rows(page, titles, std::exchange(rows, {}), most_upgrade_rows, noun);
  };
  for (const upgrade::RemovedApi& use : change.removed_apis) {
    rows.push_back({{.text = use.object, .tone = Tone::bad}, {.text = use.place}, {.text = use.reason}});
  }
  flush({"API IS REMOVED", "IN", "WHY"}, "object");
  for (const upgrade::SkewedKubelet& kubelet : change.skewed_kubelets) {
    rows.push_back({{.text = kubelet.node, .tone = Tone::bad}, {.text = kubelet.version.to_string()}});
  }
  flush({"KUBELET OUTSIDE THE SKEW POLICY", "VERSION"}, "node");
  for (const std::string& setting : change.refused_settings) {
    rows.push_back({{.text = setting, .tone = Tone::bad}});
  }
  flush({"THE SCHEDULER NO LONGER STARTS"}, "setting");
  for (const upgrade::PlacementChange& one : change.placements) {
    if (one.after.empty()) {
      rows.push_back({{.text = one.workload.to_string(), .tone = Tone::bad}, {.text = one.refusal}});
    }
  }
  flush({"NOT PLACED ON TODAY'S NODES", "WHY"}, "workload");
  for (const upgrade::PlacementChange& one : change.placements) {
    if (!one.after.empty()) {
      rows.push_back({{.text = one.workload.to_string()},
                      {.text = one.before.empty() ? "Pending" : page.abridged(one.before, most_names_in_a_row)},
                      {.text = page.abridged(one.after, most_names_in_a_row)}});
    }
  }
  flush({"WORKLOAD THAT GETS OTHER NODES", "WITH TODAY'S VERSION", "WITH THE NEW ONE"}, "workload");
}

Json describe_change(const upgrade::VersionChange& change) {
  Json json{{"version", change.target.to_string()},
            {"verified", api::nearest_release(change.target).is_verified},
            {"controlPlaneSteps", minor_names(change.steps)},
            {"removedApis", Json::array()},
            {"skewedKubelets", Json::array()},
            {"refusedSettings", change.refused_settings},
            {"placements", Json::array()}};
  for (const upgrade::RemovedApi& use : change.removed_apis) {
    json["removedApis"].push_back(
        {{"object", use.object}, {"apiVersion", use.api_version}, {"location", use.place}, {"reason", use.reason}});
  }
  for (const upgrade::SkewedKubelet& kubelet : change.skewed_kubelets) {
    json["skewedKubelets"].push_back({{"node", kubelet.node}, {"version", kubelet.version.to_string()}});
  }
  for (const upgrade::PlacementChange& one : change.placements) {
    json["placements"].push_back({{"workload", one.workload.to_string()},
                                  {"before", one.before},
                                  {"after", one.after},
                                  {"message", one.refusal}});
  }
  return json;
}

}  // namespace

void write_table(const Page& page, const upgrade::Roll& roll, const std::optional<upgrade::VersionChange>& change) {
  write_roll(page, roll);
  if (change) {
    write_change(page, *change);
  }
}

void write_json(const Page& page, const upgrade::Roll& roll, const std::optional<upgrade::VersionChange>& change) {
  Json report = roomy_object();
  report["summary"] = {{"nodes", roll.nodes_before},
                       {"replaced", nodes_replaced(roll)},
                       {"peakNodes", roll.peak_nodes},
                       {"blockers", roll.blockers.size()}};
  Json& steps = report["steps"] = Json::array();
  for (const upgrade::Step& step : roll.steps) {
    steps.push_back({{"nodes", step.nodes}, {"zone", step.zone}, {"surge", step.surge}, {"evicted", step.evicted}});
  }
  Json& blockers = report["blockers"] = Json::array();
  for (const upgrade::Blocker& blocker : roll.blockers) {
    blockers.push_back({{"kind", blocker.kind_name()},
                        {"subject", blocker.subject},
                        {"reason", blocker.reason},
                        {"fix", blocker.fix},
                        {"command", blocker.command},
                        {"pods", blocker.pods},
                        {"nodes", blocker.nodes}});
  }
  Json& downtimes = report["losesEveryReplica"] = Json::array();
  for (const auto& [workload, downtime] : roll.downtimes) {
    downtimes.push_back(
        {{"workload", workload.to_string()}, {"replicas", downtime.replicas}, {"steps", downtime.steps}});
  }
  Json& waits = report["waits"] = Json::array();
  for (const auto& [budget, pods] : roll.waits) {
    waits.push_back({{"budget", budget}, {"pods", pods}});
  }
  if (change) {
    report["to"] = describe_change(*change);
  }
  print(page, std::move(report));
}

}  // namespace berth::report
