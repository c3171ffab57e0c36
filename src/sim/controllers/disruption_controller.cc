#include "sim/controllers/disruption_controller.h"

#include "sim/controllers/budgets.h"

namespace berth {

std::vector<std::string> DisruptionController::broken_by(PodId pod) const {
  const PodRecord& record = cluster_.state().pod(pod);
  std::vector<std::string> broken;
  for (const api::DisruptionBudget* budget : budgets_of(cluster_.state(), record.object.meta)) {
    const Account* account = find_in(accounts_, std::pair(budget->meta.namespace_name, budget->meta.name));
    if (record.is_healthy() && spare_by_status(*budget) <= (account != nullptr ? account->charged : 0)) {
      broken.push_back(budget->meta.key());
    }
  }
  return broken;
}

void DisruptionController::charge(PodId pod) {
  const PodRecord& record = cluster_.state().pod(pod);
  if (!record.is_healthy()) {
    return;
  }
  for (const api::DisruptionBudget* budget : budgets_of(cluster_.state(), record.object.meta)) {
    ++account_of(*budget).charged;
  }
}

void DisruptionController::follow_all() {
  for (const auto& [name, budget] : cluster_.state().listers().budgets()) {
    account_of(budget);
  }
}

DisruptionController::Account& DisruptionController::account_of(const api::DisruptionBudget& budget) {
  const auto [entry, is_new] = accounts_.try_emplace({budget.meta.namespace_name, budget.meta.name});
  if (is_new) {
    entry->second.offset = spare_by_status(budget) - spare_pods(budget, count_pods(cluster_, budget));
  }
  return entry->second;
}

void DisruptionController::update_statuses() {
  for (auto& [name, account] : accounts_) {
    const api::DisruptionBudget& budget = cluster_.state().listers().budgets().at(name);
    store_status(cluster_.state(), budget, spare_pods(budget, count_pods(cluster_, budget)) + account.offset);
    account.charged = 0;
  }
}

void DisruptionController::close_recovered() {
  std::erase_if(accounts_, [&](const auto& entry) {
    const BudgetCounts counts = count_pods(cluster_, cluster_.state().listers().budgets().at(entry.first));
    return entry.second.charged == 0 && counts.healthy >= counts.expected;
  });
}

}  // namespace berth
