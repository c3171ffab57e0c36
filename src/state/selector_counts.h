#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/placement.h"
#include "state/node_counts.h"

namespace berth {

/// Pods by their labels, in the namespaces that are named or selected.
struct Scope {
  std::optional<api::Selector> selector;  ///< Without one it holds no pod.
  std::vector<std::string> namespaces;    ///< Sorted.
  std::optional<api::Selector> namespace_selector;

  /// The pods that a term means, which are in its pod's own namespace unless it says otherwise.
  static Scope of(const api::PodTerm& term, const std::string& own_namespace) {
    const bool is_local = term.namespaces.empty() && !term.namespace_selector;
    return {.selector = term.selector,
            .namespaces = is_local ? std::vector{own_namespace} : term.namespaces,
            .namespace_selector = term.namespace_selector};
  }

  bool operator==(const Scope&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Scope& scope) {
    return H::combine(std::move(state), hashable(scope.selector), scope.namespaces, hashable(scope.namespace_selector));
  }
};

/// The pods that are in all of these scopes at once. Never empty.
using Selection = std::vector<Scope>;

/// An affinity or anti-affinity term, and where the pods that carry it are.
struct HeldTerm {
  std::string topology_key;
  bool repels = false;
  std::int32_t weight = 0;  ///< Zero for a required term.
  NodeCounts holders;
};

/// What is kept for one distinct Selection, and updated as pods come and go.
struct SelectorCounts {
  Selection selection;
  NodeCounts pods;             ///< Where the selected pods are.
  std::vector<HeldTerm> held;  ///< Terms that point at the selected pods.
};

}  // namespace berth
