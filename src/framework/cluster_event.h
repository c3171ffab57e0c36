#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "api/decode/kinds.h"

namespace berth {

/// What happened to an object, as a set.
enum class ActionType : std::uint8_t {
  add = 1U << 0U,
  update = 1U << 1U,
  remove = 1U << 2U,
  any = add | update | remove,
  update_annotation = 1U << 3U,  ///< Nothing else of it has changed. A plugin must ask for this by name.
};

/// A change in the cluster. A pod that was refused is tried again only after one that could help it.
struct ClusterEvent {
  std::string_view kind;  ///< Of static lifetime.
  ActionType action = ActionType::any;

  auto operator<=>(const ClusterEvent&) const = default;
};

namespace cluster_event {

inline constexpr ClusterEvent wildcard{.kind = "*"};
inline constexpr ClusterEvent node{.kind = "Node"};
inline constexpr ClusterEvent node_annotation{.kind = "Node", .action = ActionType::update_annotation};
/// Or a placed pod changed its labels.
inline constexpr ClusterEvent pod_placed{.kind = "Pod", .action = ActionType::add};
/// Or shrank, began to terminate, changed its labels, or lost its nomination.
inline constexpr ClusterEvent pod_left{.kind = "Pod", .action = ActionType::remove};

}  // namespace cluster_event

/// The events that a plugin, or a pod that waits, has registered for.
class EventSet {
 public:
  EventSet() = default;
  EventSet(std::initializer_list<ClusterEvent> events);
  /// Any change to an object of these kinds.
  explicit EventSet(std::span<const api::Kind> kinds);

  /// Any change to a claim, a volume, or an object that describes them.
  static const EventSet& storage();
  /// Any change to a namespace, or to what makes pods siblings: a Service or a controller.
  static const EventSet& selectors();

  [[nodiscard]] bool matches(const ClusterEvent& event) const;
  [[nodiscard]] EventSet without_pods() const;

  EventSet& operator|=(const EventSet& other);
  friend EventSet operator|(EventSet some, const EventSet& others) { return some |= others; }
  auto operator<=>(const EventSet&) const = default;

 private:
  void add(const ClusterEvent& event);

  std::vector<ClusterEvent> events_;  ///< In order, each once.
};

}  // namespace berth
