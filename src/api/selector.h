#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/flat_map.h"

namespace berth::api {

using Labels = FlatMap<std::string>;

inline constexpr std::string_view hostname_label = "kubernetes.io/hostname";
inline constexpr std::string_view zone_label = "topology.kubernetes.io/zone";
inline constexpr std::string_view region_label = "topology.kubernetes.io/region";
inline constexpr std::string_view arch_label = "kubernetes.io/arch";
inline constexpr std::string_view os_label = "kubernetes.io/os";
inline constexpr std::string_view instance_type_label = "node.kubernetes.io/instance-type";
inline constexpr std::string_view rack_label = "topology.kubernetes.io/rack";
inline constexpr std::string_view beta_zone_label = "failure-domain.beta.kubernetes.io/zone";
inline constexpr std::string_view beta_region_label = "failure-domain.beta.kubernetes.io/region";
inline constexpr std::string_view namespace_name_label = "kubernetes.io/metadata.name";
inline constexpr std::string_view control_plane_label = "node-role.kubernetes.io/control-plane";
inline constexpr std::string_view template_hash_label = "pod-template-hash";
inline constexpr std::string_view node_pool_label = "karpenter.sh/nodepool";
inline constexpr std::string_view do_not_disrupt_annotation = "karpenter.sh/do-not-disrupt";
inline constexpr std::string_view queue_name_label = "kueue.x-k8s.io/queue-name";
inline constexpr std::string_view queue_priority_label = "kueue.x-k8s.io/priority-class";
inline constexpr std::string_view leader_group_label = "leaderworkerset.sigs.k8s.io/group-key";
inline constexpr std::string_view pod_group_label = "scheduling.x-k8s.io/pod-group";

enum class Operator : std::uint8_t { in, not_in, exists, does_not_exist, greater_than, less_than };

struct Requirement {
  std::string key;
  Operator op = Operator::exists;
  std::vector<std::string> values;  ///< Sorted.

  /// `value` is null where the label is missing.
  [[nodiscard]] bool accepts(const std::string* value) const;
  [[nodiscard]] bool matches(const Labels& labels) const { return accepts(labels.find(key)); }
  /// In kubectl's selector syntax: `tier=web`, `zone in (a,b)`, `!spot`.
  [[nodiscard]] std::string to_string() const;

  auto operator<=>(const Requirement&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Requirement& r) {
    return H::combine(std::move(state), r.key, r.op, r.values);
  }
};

/// Requirements that must all hold, in a canonical order. An empty selector matches everything; a selector that is
/// missing from its object matches nothing, and is an empty std::optional.
class Selector {
 public:
  Selector() = default;
  explicit Selector(std::vector<Requirement> requirements);
  explicit Selector(const Labels& labels);

  void add(Requirement requirement);
  void add(const Selector& other);

  [[nodiscard]] bool matches(const Labels& labels) const;
  [[nodiscard]] bool empty() const { return requirements_.empty(); }
  [[nodiscard]] const std::vector<Requirement>& requirements() const { return requirements_; }
  [[nodiscard]] std::string to_string() const;

  auto operator<=>(const Selector&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Selector& selector) {
    return H::combine(std::move(state), selector.requirements_);
  }

 private:
  void canonicalise();

  std::vector<Requirement> requirements_;
};

/// Reads kubectl's syntax: `tier=web,zone in (a,b),!spot`.
Result<Selector> parse_selector(std::string_view text);

/// Whether `key` is a name with an optional DNS prefix, as label, taint and resource names are.
bool is_label_key(std::string_view key);
bool is_label_value(std::string_view value);

}  // namespace berth::api
