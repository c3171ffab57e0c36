#include "report/rebalance_report.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/footer.h"

namespace berth::report {
namespace {

using rebalance::Balance;
using rebalance::goal_names;
using rebalance::Move;
using rebalance::Proposal;

constexpr std::size_t most_move_rows = 30;

std::int64_t percent(double share) { return std::llround(std::min(share, 1e9) * 100); }

std::string change(std::size_t before, std::size_t after, std::string_view unit = "") {
  return before == after ? fmt::format("{}{}", after, unit) : fmt::format("{0}{2} -> {1}{2}", before, after, unit);
}

Cell share_change(double before, double after) {
  return {.text = change(static_cast<std::size_t>(percent(before)), static_cast<std::size_t>(percent(after)), "%")};
}

std::string_view eviction_outcome_of(const Balance::Node& before, const Balance::Node& after) {
  if (before.is_in_use && !after.is_in_use) {
    return "freed";
  }
  if (after.is_hot) {
    return "hot";
  }
  return before.is_hot ? "relieved" : "";
}

std::vector<std::string> cordoned_names(const Proposal& proposal, const ClusterState& cluster) {
  std::vector<std::string> names;
  names.reserve(proposal.cordons.size());
  for (const NodeId node : proposal.cordons) {
    names.push_back(cluster.nodes().name(node));
  }
  std::ranges::sort(names);
  return names;
}

void write_means(const Page& page, const Proposal& proposal, const ClusterState& cluster) {
  constexpr std::size_t most_cordons_named = 20;
  const bool has_surge = std::ranges::any_of(proposal.moves, &Move::is_surge);
  if (has_surge || !proposal.cordons.empty()) {
    page.line("");
  }
  if (has_surge) {
    page.line("In a surge, the replacement starts first, and the pod is evicted once the replacement is Ready.");
  }
  if (!proposal.cordons.empty()) {
    page.line(fmt::format("Nodes to cordon: {}. They stay cordoned until you run berth rebalance --undo.",
                          page.abridged(cordoned_names(proposal, cluster), most_cordons_named)));
  }
}

void write_nodes(const Page& page, const Proposal& proposal, const ClusterState& cluster) {
  NodeSet touched(cluster.nodes().capacity());
  for (const Move& move : proposal.moves) {
    touched.insert(move.from);
    touched.insert(move.to);
  }
  std::vector<std::vector<Cell>> rows;
  for (const NodeId node : touched) {
    const Balance::Node& before = proposal.before.nodes[index(node)];
    const Balance::Node& after = proposal.after.nodes[index(node)];
    rows.push_back({{.text = cluster.nodes().name(node)},
                    {.text = change(before.pods, after.pods)},
                    share_change(before.cpu, after.cpu),
                    share_change(before.memory, after.memory)});
    if (const std::string_view eviction_outcome = eviction_outcome_of(before, after); !eviction_outcome.empty()) {
      rows.back().push_back({.text = std::string(eviction_outcome), .tone = after.is_hot ? Tone::warning : Tone::good});
    }
  }
  const std::string measure = proposal.by_load ? " USED" : " REQUESTED";
  write_rows(page, {"NODE", "PODS", "CPU" + measure, "MEMORY" + measure}, std::move(rows), most_move_rows, "node");
}

void write_left(const Page& page, const Proposal& proposal) {
  constexpr std::size_t most_of_a_goal = 5;
  std::map<rebalance::Goal, std::vector<const rebalance::Violation*>> by_goal;
  for (const rebalance::Violation& left : proposal.left) {
    by_goal[left.goal].push_back(&left);
  }
  for (const auto& [goal, all] : by_goal) {
    page.line("");
    page.line(fmt::format("Left as it is ({}):", goal_names[index(goal)]), Tone::strong);
    const std::size_t shown = page.shown(all.size(), most_of_a_goal);
    for (const rebalance::Violation* left : std::span(all).first(shown)) {
      page.line(fmt::format("  {}: {}", left->subject, left->problem),
                goal <= rebalance::Goal::fit || left->is_required ? Tone::bad : Tone::plain);
      page.line("    " + left->obstacle, Tone::faint);
    }
    page.left_out(all.size() - shown, "case", "  ");
    if (goal == rebalance::Goal::fit) {
      page.line("  berth explain may find another way, such as a move while the node is cordoned.");
    }
  }
}

Json describe(const Balance& standing) {
  return {{"misplaced", standing.misplaced},
          {"hotNodes", standing.hot_nodes},
          {"nodesInUse", standing.nodes_in_use},
          {"pending", standing.pending}};
}

Json describe(const Balance::Node& node) {
  return {{"pods", node.pods},
          {"cpuPercent", percent(node.cpu)},
          {"memoryPercent", percent(node.memory)},
          {"inUse", node.is_in_use},
          {"hot", node.is_hot}};
}

/// On a large cluster nearly every node may tie.
Json describe(const Move& move, const ClusterState& cluster) {
  constexpr std::size_t most_ties = 100;
  Json ties = Json::array();
  for (auto node = move.ties.begin(); node != NodeSet::end() && ties.size() < most_ties; ++node) {
    ties.push_back(cluster.nodes().name(*node));
  }
  return {{"pod", move.pod},
          {"from", cluster.nodes().name(move.from)},
          {"to", cluster.nodes().name(move.to)},
          {"goal", goal_names[index(move.goal)]},
          {"why", move.why},
          {"surge", move.is_surge},
          {"tieCount", move.ties.count()},
          {"ties", std::move(ties)}};
}

}  // namespace

void write_table(const Page& page, const Proposal& proposal, const ClusterState& cluster) {
  page.line(
      proposal.moves.empty() ? "No move is proposed." : counted(proposal.moves.size(), "move") + ", in this order.",
      Tone::strong);
  std::vector<std::vector<Cell>> rows;
  for (const Move& move : proposal.moves) {
    const std::size_t ties = move.ties.count();
    rows.push_back({{.text = move.pod + (move.is_surge ? " (surge)" : "")},
                    {.text = cluster.nodes().name(move.from)},
                    {.text = cluster.nodes().name(move.to) + (ties > 0 ? fmt::format(" (or {} like it)", ties) : "")},
                    {.text = std::string(goal_names[index(move.goal)])},
                    {.text = move.why, .tone = Tone::faint}});
  }
  write_rows(page, {"POD", "FROM", "TO", "GOAL", "WHY"}, std::exchange(rows, {}), most_move_rows, "move");
  write_means(page, proposal, cluster);
  write_nodes(page, proposal, cluster);
  const auto add_row = [&](std::string title, std::size_t Balance::* count) {
    rows.push_back({{.text = std::move(title)},
                    {.text = std::to_string(proposal.before.*count)},
                    {.text = std::to_string(proposal.after.*count)}});
  };
  if (std::ranges::any_of(proposal.goals, rebalance::is_repair)) {
    add_row("Misplaced pods", &Balance::misplaced);
  }
  if (proposal.goals.contains(rebalance::Goal::relieve)) {
    add_row("Hot nodes", &Balance::hot_nodes);
  }
  add_row("Nodes in use", &Balance::nodes_in_use);
  add_row("Pending pods", &Balance::pending);
  write_rows(page, {"", "BEFORE", "AFTER"}, std::move(rows), most_move_rows, "row");
  write_left(page, proposal);
}

Json describe(const Proposal& proposal, const ClusterState& cluster) {
  Json report = roomy_object();
  for (const char* list : {"moves", "left", "nodes"}) {
    report[list] = Json::array();
  }
  for (const Move& move : proposal.moves) {
    report["moves"].push_back(describe(move, cluster));
  }
  for (const rebalance::Violation& left : proposal.left) {
    report["left"].push_back({{"goal", goal_names[index(left.goal)]},
                              {"subject", left.subject},
                              {"problem", left.problem},
                              {"obstacle", left.obstacle}});
  }
  for (const NodeId node : cluster.nodes().present()) {
    report["nodes"].push_back({{"name", cluster.nodes().name(node)},
                               {"before", describe(proposal.before.nodes[index(node)])},
                               {"after", describe(proposal.after.nodes[index(node)])}});
  }
  report["cordons"] = cordoned_names(proposal, cluster);
  report["by"] = proposal.by_load ? "load" : "requests";
  report["unsupported"] = proposal.unsupported;
  report["summary"] = {
      {"moves", proposal.moves.size()}, {"before", describe(proposal.before)}, {"after", describe(proposal.after)}};
  return report;
}

void write_json(const Page& page, const Proposal& proposal, const ClusterState& cluster, const RunLog* log) {
  Json report = describe(proposal, cluster);
  if (log != nullptr) {
    log->describe(report);
  }
  print(page, report);
}

}  // namespace berth::report
