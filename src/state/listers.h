#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "api/objects.h"

namespace berth {

/// The objects that are neither nodes nor pods and still bear on a decision.
/// Each `exchange` stores or, given nothing, removes an entry, and returns what was there.
class Listers {
 public:
  using Name = std::pair<std::string, std::string>;  ///< Namespace and name.
  using OwnerName = std::pair<std::string, api::Owner>;
  using Budgets = std::map<Name, api::DisruptionBudget>;

  /// Empty for a namespace that is not known.
  [[nodiscard]] const api::Labels& labels_of(const std::string& namespace_name) const;
  [[nodiscard]] const Budgets& budgets() const { return budgets_; }

  /// The pods that count as this one's siblings: those of the Services that select it, and of its owner.
  [[nodiscard]] api::Selector siblings(const std::string& namespace_name, const api::Labels& labels,
                                       const api::Owner& owner) const;

  /// Changes when the answer of siblings() may have.
  [[nodiscard]] std::uint64_t sibling_version() const { return sibling_version_; }
  /// Changes when a budget comes, goes or selects other pods. Until then pointers into budgets() hold.
  [[nodiscard]] std::uint64_t budget_version() const { return budget_version_; }

  std::optional<api::Labels> exchange_namespace(const std::string& name, std::optional<api::Labels> labels);
  std::optional<api::Labels> exchange_service(const Name& name, const std::optional<api::Labels>& selector);
  std::optional<api::Selector> exchange_owner(const OwnerName& name, const std::optional<api::Selector>& selector);
  std::optional<api::DisruptionBudget> exchange_budget(const Name& name, std::optional<api::DisruptionBudget> budget);

 private:
  /// Namespace, then the first key and value of the selector, then the Service's name.
  using ServiceAnchor = std::tuple<std::string, std::string, std::string, std::string>;

  std::map<std::string, api::Labels> namespaces_;
  api::Labels no_labels_;
  std::map<Name, api::Labels> services_;
  std::set<ServiceAnchor, std::less<>> service_anchors_;
  std::map<OwnerName, api::Selector> owners_;
  Budgets budgets_;
  std::uint64_t sibling_version_ = 1;
  std::uint64_t budget_version_ = 1;
};

}  // namespace berth
