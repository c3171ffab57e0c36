#include "advice/cost/search/relaxation.h"

#include <Clp_C_Interface.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <span>

namespace berth::cost {
namespace {

/// The nodes that are bought must supply, in sum, what some pods need. Both sides are scaled so that the need is 1.
struct Row {
  std::vector<std::pair<std::size_t, double>> needs;  ///< By pod class, for one pod.
  std::vector<double> supply;                         ///< By node class.
};

/// Each row holds for every fleet, so leaving some out only weakens the bound.
class RowMaker {
 public:
  RowMaker(const Problem& problem, bool is_for_search) : problem_(problem), is_for_search_(is_for_search) {
    add_resource_rows();
    add_exclusion_rows();
    add_class_rows();
  }

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }

 private:
  static constexpr std::size_t most_of_a_sort = 150;

  /// Some families, and the pod classes that can go nowhere else.
  struct Confinement {
    std::vector<bool> reach;
    std::vector<std::size_t> pods;
  };

  [[nodiscard]] std::size_t reach_of(const PodClass& pod) const { return is_for_search_ ? pod.reach : pod.full_reach; }

  template <typename Supply>
  void add(Row row, const Supply& supply) {
    double total = 0;
    for (const auto& [pod, need] : row.needs) {
      total += need * static_cast<double>(problem_.pods[pod].count);
    }
    if (total <= 0) {
      return;
    }
    std::ranges::for_each(row.needs, [&](auto& entry) { entry.second /= total; });
    row.supply.resize(problem_.nodes.size());
    // No node is of more use to a row than all that the row needs.
    std::ranges::transform(problem_.nodes, row.supply.begin(),
                           [&](const NodeClass& node) { return std::clamp(supply(node) / total, 0.0, 1.0); });
    rows_.push_back(std::move(row));
  }

  /// The nodes within a reach have room for all the pods that can go nowhere else.
  void add_resource_rows() {
    std::map<std::size_t, std::size_t> users;
    std::ranges::for_each(problem_.pods, [&](const PodClass& pod) { users[reach_of(pod)] += pod.count; });
    std::vector<std::pair<std::size_t, std::size_t>> ranked(users.begin(), users.end());
    std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.second; });
    ranked.resize(std::min(ranked.size(), most_of_a_sort));
    std::vector<std::vector<bool>> reaches{std::vector<bool>(problem_.families)};
    for (const auto& [reach, pods] : users) {
      std::vector<bool>& all = reaches.front();
      std::transform(all.begin(), all.end(), problem_.reaches[reach].begin(), all.begin(), std::logical_or{});
    }
    for (const auto& [reach, pods] : ranked) {
      if (problem_.reaches[reach] != reaches.front()) {
        reaches.push_back(problem_.reaches[reach]);
      }
    }
    for (const std::vector<bool>& reach : reaches) {
      std::map<std::size_t, bool> is_within;
      for (const auto& [other, pods] : users) {
        is_within[other] = std::ranges::equal(problem_.reaches[other], reach, std::less_equal{});
      }
      Confinement confined{.reach = reach, .pods = std::vector<std::size_t>(problem_.pods.size())};
      std::iota(confined.pods.begin(), confined.pods.end(), 0);
      std::erase_if(confined.pods, [&](std::size_t pod) { return !is_within[reach_of(problem_.pods[pod])]; });
      for (std::size_t resource = 0; resource < problem_.resources; ++resource) {
        add_measure(confined, [&](const Amounts& size) { return size[resource]; });
      }
      constexpr std::ptrdiff_t most_with_proportions = 4;
      if (&reach - reaches.data() < most_with_proportions) {
        add_proportion_rows(confined);
      }
    }
  }

  /// One node's spare memory is of no use with another's spare CPUs. So in these rows one resource counts only up to a
  /// multiple of another. The multiples that matter are those which the pods have.
  void add_proportion_rows(const Confinement& confined) {
    constexpr std::size_t most_resources = 3;
    constexpr std::size_t most_multiples = 32;
    for (std::size_t one = 0; one < std::min(problem_.resources, most_resources); ++one) {
      for (std::size_t other = 0; other < one; ++other) {
        std::set<double> distinct;
        for (const std::size_t pod : confined.pods) {
          distinct.insert(problem_.pods[pod].size[one] / std::max(1.0, problem_.pods[pod].size[other]));
        }
        const std::vector<double> multiples(distinct.begin(), distinct.end());
        for (std::size_t next = 0; next < multiples.size(); next += 1 + (multiples.size() / most_multiples)) {
          add_measure(confined,
                      [&](const Amounts& size) { return std::min(size[one], multiples[next] * size[other]); });
        }
      }
    }
  }

  /// Requires that the measure of a sum is at least the sum of the measures, and grows with each amount.
  template <typename Measure>
  void add_measure(const Confinement& confined, const Measure& measure) {
    Row row;
    std::ranges::for_each(confined.pods,
                          [&](std::size_t pod) { row.needs.emplace_back(pod, measure(problem_.pods[pod].size)); });
    add(std::move(row), [&](const NodeClass& node) { return confined.reach[node.family] ? measure(node.room) : 0; });
  }

  /// How many pods of the class one node holds, as far as room goes.
  [[nodiscard]] double holds(const NodeClass& node, const PodClass& pod) const {
    double most = problem_.reaches[reach_of(pod)][node.family] ? static_cast<double>(pod.count) : 0;
    for (std::size_t resource = 0; resource < problem_.resources; ++resource) {
      most = pod.size[resource] > 0 ? std::min(most, std::floor(node.room[resource] / pod.size[resource])) : most;
    }
    return most;
  }

  /// Pods that keep each other off a node need as many nodes.
  void add_exclusion_rows() {
    std::map<Limit, std::pair<std::size_t, Row>> groups;
    for (std::size_t position = 0; position < problem_.pods.size(); ++position) {
      const PodClass& pod = problem_.pods[position];
      for (const Limit& limit : pod.limits) {
        if ((limit.is_certain || is_for_search_) && std::ranges::count(pod.counters, limit.counter) > 0) {
          groups[limit].first += pod.count;
          groups[limit].second.needs.emplace_back(position, 1);
        }
      }
    }
    std::vector<const decltype(groups)::value_type*> ranked;
    std::ranges::transform(groups, std::back_inserter(ranked), [](const auto& entry) { return &entry; });
    std::ranges::stable_sort(ranked, std::greater{}, [](const auto* entry) { return entry->second.first; });
    ranked.resize(std::min(ranked.size(), most_of_a_sort));
    for (const auto* entry : ranked) {
      const Row& row = entry->second.second;
      add(row, [&](const NodeClass& node) {
        const bool takes_any = std::ranges::any_of(
            row.needs, [&](const auto& need) { return holds(node, problem_.pods[need.first]) > 0; });
        return takes_any ? entry->first.most + 1.0 : 0;
      });
    }
  }

  /// A node holds only whole pods, which matters for the largest.
  void add_class_rows() {
    std::vector<std::size_t> chosen;
    std::vector<std::size_t> order(problem_.pods.size());
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t resource = 0; resource < problem_.resources; ++resource) {
      std::ranges::stable_sort(order, std::greater{},
                               [&](std::size_t pod) { return problem_.pods[pod].size[resource]; });
      std::copy_n(order.begin(), std::min(order.size(), most_of_a_sort / problem_.resources),
                  std::back_inserter(chosen));
    }
    std::ranges::sort(chosen);
    chosen.erase(std::ranges::unique(chosen).begin(), chosen.end());
    for (const std::size_t pod : chosen) {
      add({.needs = {{pod, 1}}}, [&](const NodeClass& node) { return holds(node, problem_.pods[pod]); });
    }
  }

  const Problem& problem_;
  bool is_for_search_;
  std::vector<Row> rows_;
};

/// The price of each row. All are zero if the solver finds none.
std::vector<double> dual_prices(const Problem& problem, const std::vector<Row>& rows) {
  std::vector<CoinBigIndex> starts{0};
  std::vector<int> indexes;
  std::vector<double> values;
  std::vector<double> least;
  std::vector<double> most;
  std::vector<double> costs;
  for (std::size_t column = 0; column < problem.nodes.size(); ++column) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (rows[row].supply[column] > 0) {
        indexes.push_back(static_cast<int>(row));
        values.push_back(rows[row].supply[column]);
      }
    }
    const NodeClass& node = problem.nodes[column];
    starts.push_back(static_cast<CoinBigIndex>(values.size()));
    least.push_back(static_cast<double>(node.least));
    most.push_back(node.most == unlimited ? std::numeric_limits<double>::max() : static_cast<double>(node.most));
    costs.push_back(node.cost);
  }
  std::vector<double> prices(rows.size());
  if (values.empty()) {
    return prices;
  }
  const std::vector<double> needs(rows.size(), 1);
  const std::unique_ptr<Clp_Simplex, void (*)(Clp_Simplex*)> model(Clp_newModel(), Clp_deleteModel);
  Clp_setLogLevel(model.get(), 0);
  Clp_loadProblem(model.get(), static_cast<int>(costs.size()), static_cast<int>(rows.size()), starts.data(),
                  indexes.data(), values.data(), least.data(), most.data(), costs.data(), needs.data(), nullptr);
  Clp_dual(model.get(), 0);
  if (Clp_isProvenOptimal(model.get()) != 0) {
    std::ranges::transform(std::span(Clp_getRowPrice(model.get()), rows.size()), prices.begin(),
                           [](double price) { return std::max(0.0, price); });
  }
  return prices;
}

}  // namespace

// Any prices of the rows at which no node that can be bought earns more than it costs prove a bound. So the solver's
// are scaled down until that holds, and the bound is worked out here: it owes nothing to the solver's tolerances.
Relaxation relax(const Problem& problem, bool is_for_search) {
  const RowMaker maker(problem, is_for_search);
  const std::vector<Row>& rows = maker.rows();
  const std::vector<double> prices = dual_prices(problem, rows);
  Relaxation found{.pod_values = std::vector<double>(problem.pods.size())};
  std::vector<double> earnings(problem.nodes.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const auto& [pod, need] : rows[row].needs) {
      found.pod_values[pod] += prices[row] * need;
    }
    std::ranges::transform(earnings, rows[row].supply, earnings.begin(),
                           [&](double sum, double supply) { return sum + (prices[row] * supply); });
  }
  double scale = 1;
  for (std::size_t column = 0; column < earnings.size(); ++column) {
    const NodeClass& node = problem.nodes[column];
    scale =
        node.most == unlimited && earnings[column] > node.cost ? std::min(scale, node.cost / earnings[column]) : scale;
    found.efficiency.push_back(earnings[column] >= node.cost ? 1 : earnings[column] / node.cost);
  }
  found.bound = scale * std::accumulate(prices.begin(), prices.end(), 0.0);
  for (std::size_t column = 0; column < earnings.size(); ++column) {
    const NodeClass& node = problem.nodes[column];
    const double loss = node.cost - (scale * earnings[column]);
    found.bound += loss * static_cast<double>(loss >= 0 || node.most == unlimited ? node.least : node.most);
  }
  found.bound = std::max(0.0, found.bound);
  return found;
}

}  // namespace berth::cost
