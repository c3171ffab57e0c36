#include "report/explain/node_report.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "advice/cost/bill.h"
#include "base/shell.h"
#include "base/text.h"
#include "report/footer.h"
#include "report/sizing_report.h"

namespace berth::report {
namespace {

constexpr std::size_t most_node_rows = 10;

std::vector<const scaling::Remedy*> remedies_of(const NodeExplanation& answer) {
  std::vector<const scaling::Remedy*> remedies;
  std::set<std::string> seen;
  for (const scaling::Obstacle& obstacle : answer.obstacles) {
    if (obstacle.remedy && seen.insert(obstacle.remedy->summary).second) {
      remedies.push_back(&*obstacle.remedy);
    }
  }
  return remedies;
}

/// For an hour. Nothing unless every node has a price.
std::optional<double> saving_of(const scaling::Removal& removal) {
  scaling::Price before;
  scaling::Price after;
  std::ranges::for_each(removal.nodes, [&](const scaling::NodeSummary& node) { before += node.price; });
  std::ranges::for_each(removal.replacements, [&](const scaling::NodeSummary& node) { after += node.price; });
  return before.unpriced + after.unpriced == 0 ? std::optional(before.per_hour - after.per_hour) : std::nullopt;
}

/// "remove it, which saves $70 a month".
std::string outcome_of(const scaling::Removal& removal, bool is_in_dollars) {
  std::vector<std::string> kinds;
  std::ranges::transform(removal.replacements, std::back_inserter(kinds),
                         [](const scaling::NodeSummary& node) { return kind_of(node); });
  const std::string nodes =
      removal.nodes.size() > 1 ? fmt::format("it and {}", counted(removal.nodes.size() - 1, "other node")) : "it";
  const std::optional<double> saving = saving_of(removal);
  return fmt::format(
      "{}{}", kinds.empty() ? "remove " + nodes : fmt::format("replace {} with {}", nodes, fmt::join(kinds, " and ")),
      saving ? fmt::format(", which saves {} a month", money(*saving * cost::hours_in_a_month, is_in_dollars)) : "");
}

/// What comes of it once the obstacles are gone.
std::string prospect_of(const NodeExplanation& answer) {
  const bool is_all_mended =
      std::ranges::all_of(answer.obstacles, [](const scaling::Obstacle& one) { return one.remedy.has_value(); });
  if (!answer.removal) {
    return fmt::format("{} {}.{}",
                       answer.obstacles.empty() ? "It stays because" : "It would stay even without that, because",
                       answer.refusal,
                       is_all_mended && !answer.is_needed_later
                           ? " It goes once its pods ask for less, or can run elsewhere; berth cost looks for ways."
                           : "");
  }
  if (is_all_mended) {
    return fmt::format("{} {} {}.", answer.autoscaler, answer.obstacles.empty() ? "will" : "would then",
                       outcome_of(*answer.removal, answer.is_in_dollars));
  }
  const std::string outcome = outcome_of(*answer.removal, answer.is_in_dollars);
  const std::string_view loss =
      answer.has_empty_dir ? " kubectl drain needs --delete-emptydir-data here, and deletes that data." : "";
  if (answer.autoscaler.empty() && answer.obstacles.size() > 1) {
    return fmt::format("Once you have dealt with what keeps it, you could {}.{}", outcome, loss);
  }
  return fmt::format("{}, so you could {}.{}",
                     answer.node.pods == 0 ? "No pod would have to move" : "Its pods have room elsewhere", outcome,
                     loss);
}

}  // namespace

std::string command_line(const scaling::Command& command, const ReportContext& scene) {
  return (command.input.empty() ? "" : fmt::format("printf %s {} | ", shell_quoted(command.input))) +
         scene.kubectl(command.arguments);
}

void write_table(const Page& page, const NodeExplanation& answer, const ReportContext& scene) {
  const scaling::NodeSummary& node = answer.node;
  page.line(fmt::format("{} {}.", node.name, answer.goes() ? "can go" : "stays"),
            answer.goes() ? Tone::good : Tone::warning);
  page.line(fmt::format(
      "It is {}{}{}. It has {}, and {:.0f}% of it is requested.", kind_of(node),
      node.pool.empty() ? "" : ", in the pool " + node.pool,
      node.price ? fmt::format(", at {} a month", money(*node.price * cost::hours_in_a_month, answer.is_in_dollars))
                 : "",
      counted(node.pods, "pod") + " to move", 100 * answer.fullness));
  if (!answer.obstacles.empty()) {
    page.line("");
    page.line("What keeps it:", Tone::strong);
    const std::size_t shown = page.shown(answer.obstacles.size(), most_node_rows);
    std::ranges::for_each(std::span(answer.obstacles).first(shown),
                          [&](const scaling::Obstacle& one) { page.line("  " + one.message); });
    page.left_out(answer.obstacles.size() - shown, "obstacle", "  ");
  }
  const std::vector<const scaling::Remedy*> remedies =
      answer.removal ? remedies_of(answer) : std::vector<const scaling::Remedy*>();
  if (!remedies.empty()) {
    page.line("");
    page.line("What would free it (checked in simulation; your cluster was not changed):", Tone::strong);
  }
  for (const scaling::Remedy* remedy : remedies) {
    page.line(fmt::format("  {}:", remedy->summary));
    std::ranges::for_each(remedy->commands,
                          [&](const scaling::Command& one) { page.command({command_line(one, scene)}, 4); });
  }
  page.line("");
  page.line(prospect_of(answer));
  std::ranges::for_each(answer.delays, [&](const std::string& delay) { page.line(delay, Tone::faint); });
  std::vector<std::vector<Cell>> rows;
  std::ranges::transform(answer.moves, std::back_inserter(rows), [](const NodeExplanation::Move& move) {
    return std::vector<Cell>{{.text = move.pod}, {.text = move.node}};
  });
  write_rows(page, {"POD", "WOULD GO TO"}, std::move(rows), most_node_rows, "pod");
}

void write_json(const Page& page, const NodeExplanation& answer, const ReportContext& scene) {
  Json report{{"node", describe(answer.node)},
              {"goes", answer.goes()},
              {"obstacles", Json::array()},
              {"fixes", Json::array()},
              {"message", prospect_of(answer)},
              {"delays", answer.delays},
              {"removal", nullptr}};
  std::ranges::for_each(answer.obstacles,
                        [&](const scaling::Obstacle& one) { report["obstacles"].push_back(one.message); });
  if (!answer.removal) {
    report["obstacles"].push_back(answer.refusal);
    print(page, report);
    return;
  }
  for (const scaling::Remedy* remedy : remedies_of(answer)) {
    Json& fix = report["fixes"].emplace_back(Json{{"summary", remedy->summary}});
    std::ranges::for_each(remedy->commands,
                          [&](const scaling::Command& one) { fix["commands"].push_back(command_line(one, scene)); });
  }
  const std::optional<double> saving = saving_of(*answer.removal);
  Json& removal = report["removal"] = {{"nodes", Json::array()},
                                       {"replacements", Json::array()},
                                       {"moves", Json::array()},
                                       {"savingPerHour", saving ? Json(*saving) : Json()}};
  std::ranges::for_each(answer.removal->nodes,
                        [&](const scaling::NodeSummary& node) { removal["nodes"].push_back(node.name); });
  std::ranges::for_each(answer.removal->replacements,
                        [&](const scaling::NodeSummary& node) { removal["replacements"].push_back(describe(node)); });
  std::ranges::for_each(answer.moves, [&](const NodeExplanation::Move& move) {
    removal["moves"].push_back({{"pod", move.pod}, {"to", move.node}});
  });
  print(page, report);
}

}  // namespace berth::report
