#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "report/cost/cost_report.h"
#include "report/gpu_report.h"
#include "report/sizing_report.h"

namespace berth::report {
namespace {

using cost::Amount;

constexpr std::size_t most_cost_rows = 8;

class CostTable {
 public:
  CostTable(const Page& page, const cost::CostReport& report) : page_(page), report_(report) {}

  void write_bill() const {
    const cost::Bill& bill = report_.bill;
    if (bill.total.nodes == 0) {
      page_.line("The input has no nodes, so there is no bill yet.", Tone::strong);
      return;
    }
    const std::size_t priced = bill.total.nodes - bill.unpriced.size();
    const std::string all = priced == 1 ? "The one node" : fmt::format("The {} nodes", priced);
    const std::string idle =
        report_.has_prices ? fmt::format("{} ({}) is", brief(bill.total.idle), share(bill.total.idle, bill.total.all))
                           : brief(bill.total.idle) + " are";
    page_.line(fmt::format("{}{} {} {}, of which {} idle.", all, bill.unpriced.empty() ? "" : " with a price",
                           verb(priced), words(bill.total.all), idle),
               Tone::strong);
    if (bill.unbound_pods > 0) {
      page_.line(fmt::format("That leaves out {} with no node yet.", counted(bill.unbound_pods, "pod")));
    }
    if (!report_.has_prices) {
      page_.line("With no prices, berth compares nodes by their CPUs, memory and GPUs. --instance-types gives prices.",
                 Tone::faint);
    }
    write_unpriced();
    std::vector<std::vector<Cell>> rows;
    for (const auto& [name, pool] : largest_first(bill.pools, [](const cost::Bill::Pool& one) { return one.all; })) {
      const bool is_unpriced = report_.has_prices && pool.unpriced == pool.nodes;
      rows.push_back({{.text = name.empty() ? "(none)" : name},
                      {.text = std::to_string(pool.nodes)},
                      {.text = is_unpriced ? "no price" : brief(pool.all)},
                      {.text = fmt::format("{:.0f}%", 100 * pool.idle.size / std::max(1e-9, pool.all.size))}});
    }
    write_rows(page_, {"POOL", "NODES", title(), "IDLE"}, std::exchange(rows, {}), most_cost_rows, "pool");
    for (const auto& [name, amount] : largest_first(bill.namespaces, std::identity())) {
      const bool is_unpriced = !bill.unpriced.empty() && amount.price == 0 && amount.size > 0;
      rows.push_back({{.text = name},
                      {.text = is_unpriced ? "no price" : brief(amount)},
                      {.text = is_unpriced ? "-" : share(amount, bill.total.all)}});
    }
    write_rows(page_, {"NAMESPACE", title(), "SHARE"}, std::move(rows), most_cost_rows, "namespace");
  }

  void write_outlook() const {
    constexpr double noticeable = 1e-6;
    std::vector<std::string> sentences;
    if (worth(report_.planned) > worth(report_.bill.total.all) + noticeable) {
      sentences.push_back(fmt::format("With the nodes that are added for the pods that have none, it comes to {}.",
                                      words(report_.planned)));
    }
    if (worth(report_.at_rest) < worth(report_.planned) - noticeable) {
      sentences.push_back(fmt::format(
          "By itself, the autoscaler should bring the cluster down to {}. The savings below come on top of that. If a "
          "node stays, berth explain node/NAME tells why.",
          words(report_.at_rest)));
    }
    if (!sentences.empty()) {
      page_.line("");
    }
    std::ranges::for_each(sentences, [&](const std::string& sentence) { page_.line(sentence); });
    if (!report_.pending.empty()) {
      page_.line("");
      page_.line(fmt::format("The figures below leave out {} with no node: {}. berth explain tells why.",
                             counted(report_.pending.size(), "pod"), page_.abridged(report_.pending, 2)),
                 Tone::bad);
    }
  }

  void write_fleet() const {
    const cost::CheapestFleet& fleet = report_.cheapest;
    const std::string_view outage = report_.headroom == cost::Headroom::zone ? "zone" : "node";
    page_.line("");
    page_.line(
        fmt::format(
            "The {} set of nodes found{} has {}{} {}.", report_.has_prices ? "cheapest" : "smallest",
            report_.headroom == cost::Headroom::none ? "" : fmt::format(" with room for the loss of a {}", outage),
            counted(fleet.nodes.size(), "node"), report_.has_prices ? " and costs" : ", with", words(fleet.total)),
        Tone::strong);
    if (fleet.bound > 0) {
      page_.line(bound_words() + (report_.headroom == cost::Headroom::none ? "." : ", even without that spare room."));
    }
    if (!fleet.anchored.empty()) {
      page_.line(fmt::format("{} cannot move.", counted(fleet.anchored.size(), "pod")));
    }
    std::map<std::pair<std::string, std::string>, std::array<std::size_t, 2>> groups;
    for (const cost::CheapestFleet::Node& node : fleet.nodes) {
      const scaling::NodeSummary& own = node.summary;
      auto& [nodes, pods] =
          groups[{own.pool.empty() ? "(none)" : own.pool, (own.instance_type.empty() ? "-" : own.instance_type) +
                                                              (own.capacity_type == api::spot ? " (spot)" : "")}];
      ++nodes;
      pods += node.pods.size();
    }
    std::vector<std::vector<Cell>> rows;
    rows.reserve(groups.size());
    for (const auto& [kind, counts] : groups) {
      rows.push_back({{.text = kind.first},
                      {.text = kind.second},
                      {.text = std::to_string(counts[0])},
                      {.text = std::to_string(counts[1])}});
    }
    write_rows(page_, {"POOL", "TYPE", "NODES", "PODS"}, std::move(rows), 2 * most_cost_rows, "row");
    std::vector<std::string> stranded;
    std::ranges::transform(fleet.stranded, std::back_inserter(stranded),
                           [](const auto& entry) { return entry.first.to_string(); });
    if (!stranded.empty()) {
      page_.line("");
      page_.line(fmt::format("Even with spare nodes, {} would be hurt by the loss of a {}: {}.",
                             counted(stranded.size(), "workload"), outage, page_.abridged(stranded, 2)),
                 Tone::warning);
    }
  }

  void write_actions(std::string_view heading, std::span<const cost::Action> actions,
                     const std::function<std::vector<std::string>(const cost::Action&)>& commands) const {
    if (actions.empty()) {
      return;
    }
    page_.line("");
    page_.line(heading, Tone::strong);
    for (const cost::Action& action : actions) {
      page_.line("");
      page_.line(fmt::format("{}. Saves {}.", action.title, words(action.saving)), Tone::good);
      std::ranges::for_each(action.notes, [&](const std::string& note) { page_.line("  # " + note, Tone::warning); });
      std::vector<std::string> lines =
          action.configuration.empty() ? commands(action) : split(trimmed(action.configuration), "\n");
      // Pasted as a block, no node may be drained or deleted after a step has failed.
      const bool is_chain = action.configuration.empty() && action.kind != "requests";
      for (std::string& line : lines) {
        line += is_chain && &line != &lines.back() ? " &&" : "";
      }
      page_.command(std::move(lines), 2);
    }
  }

 private:
  [[nodiscard]] double worth(const Amount& amount) const { return report_.has_prices ? amount.price : amount.size; }
  [[nodiscard]] std::string monthly(double hourly) const {
    return money(hourly * cost::hours_in_a_month, report_.is_in_dollars);
  }
  [[nodiscard]] std::string title() const { return report_.has_prices ? "A MONTH" : "SIZE"; }
  [[nodiscard]] std::string_view verb(std::size_t nodes) const {
    static constexpr std::array<std::array<std::string_view, 2>, 2> verbs{{{"have", "has"}, {"cost", "costs"}}};
    return verbs.at(report_.has_prices ? 1 : 0).at(nodes == 1 ? 1 : 0);
  }
  [[nodiscard]] std::string brief(const Amount& amount) const {
    const auto round = [](double number) {
      return fmt::format("{:.{}f}", number,
                         std::abs(number) < 10 && std::abs(number - std::round(number)) >= 0.05 ? 1 : 0);
    };
    return report_.has_prices ? monthly(amount.price)
                              : fmt::format("{} CPU{} and {} GiB", round(amount.cpus),
                                            round(amount.cpus) == "1" ? "" : "s", round(amount.gibibytes));
  }
  [[nodiscard]] std::string words(const Amount& amount) const {
    return brief(amount) + (report_.has_prices ? " a month" : "");
  }
  [[nodiscard]] std::string share(const Amount& part, const Amount& whole) const {
    return fmt::format("{:.0f}%", 100 * worth(part) / std::max(1e-9, worth(whole)));
  }

  template <typename Value, typename AmountOf>
  [[nodiscard]] std::vector<std::pair<std::string, Value>> largest_first(const std::map<std::string, Value>& all,
                                                                         AmountOf amount_of) const {
    std::vector<std::pair<std::string, Value>> sorted(all.begin(), all.end());
    std::ranges::stable_sort(sorted, std::greater{}, [&](const auto& entry) { return worth(amount_of(entry.second)); });
    return sorted;
  }

  [[nodiscard]] std::string bound_words() const {
    const cost::CheapestFleet& fleet = report_.cheapest;
    if (report_.has_prices) {
      return fmt::format("No set could cost less than {} a month", monthly(fleet.bound));
    }
    const double gap = std::ceil(100 * (1 - 1e-6 - (fleet.bound / std::max(1e-9, fleet.total.size))));
    return gap > 0 ? fmt::format("The best possible set is at most {:.0f}% smaller", gap) : "No set could be smaller";
  }

  void write_unpriced() const {
    std::vector<std::string> names;
    std::ranges::transform(report_.bill.unpriced, std::back_inserter(names), &scaling::NodeSummary::name);
    if (!names.empty()) {
      page_.line(fmt::format("No figure here counts the {} with no price: {}.", counted(names.size(), "node"),
                             page_.abridged(names, 2)),
                 Tone::warning);
    }
  }

  const Page& page_;
  const cost::CostReport& report_;
};

}  // namespace

void write_table(const Page& page, const cost::CostReport& report, const sizing::Recommendation* requests,
                 const ReportContext& scene) {
  const CostTable table(page, report);
  const auto commands = [&](const cost::Action& action) { return commands_of(action, requests, scene); };
  table.write_bill();
  write_gpus(page, report.gpus, "any pod that the cluster has");
  table.write_outlook();
  table.write_fleet();
  if (report.actions.empty()) {
    page.line("");
    page.line("No action that berth tried saves anything.", Tone::strong);
  }
  table.write_actions(
      "Ways to save (each checked alone in simulation). They do not add up: apply one, then run this again.",
      report.actions, commands);
  table.write_actions("Choices that only you can judge:", report.choices, commands);
  if (report.headroom == cost::Headroom::none && !report.actions.empty()) {
    page.line("");
    page.line(
        "These may give up the spare room that an outage needs. To keep it, add --survive zone or --survive node.");
  }
}

}  // namespace berth::report
