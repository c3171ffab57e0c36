#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/quantity.h"
#include "base/kernels.h"
#include "base/string_map.h"
#include "base/wide.h"

namespace berth {

namespace resource {
inline constexpr ResourceId pods{0};
inline constexpr ResourceId cpu{1};
inline constexpr ResourceId memory{2};
inline constexpr ResourceId ephemeral_storage{3};
/// CPU and memory again, with a nominal amount for each container that asks for none. Only scoring reads these.
inline constexpr ResourceId padded_cpu{4};
inline constexpr ResourceId padded_memory{5};

constexpr ResourceId padded(ResourceId id) {
  if (id == cpu) {
    return padded_cpu;
  }
  return id == memory ? padded_memory : id;
}

/// Extended resources and huge pages: all but the ones above.
constexpr bool is_scalar(ResourceId id) { return id > padded_memory; }
}  // namespace resource

/// One resource on every node. The rest are derived from the first two, in the forms that kernels want.
struct ResourceColumns {
  std::vector<std::int64_t> allocatable;
  std::vector<Wide> requested;
  std::vector<std::int64_t> free;
  std::vector<std::int64_t> least_free;  ///< By block.
  std::vector<double> allocatable_real;
  std::vector<double> requested_real;
  // For estimates. Both are zero where nothing is allocatable.
  std::vector<float> percent_used;
  std::vector<float> percent_per_unit;
  // Over all nodes.
  Wide total_allocatable = 0;
  Wide total_free = 0;

  /// Works out the rest for one node, from the first two.
  void derive(NodeId node);
};

/// What each node offers and what its pods hold, by resource, with a log of the nodes that changed.
class ResourceTable {
 public:
  ResourceTable();

  ResourceId intern(std::string_view name);
  [[nodiscard]] std::optional<ResourceId> find(std::string_view name) const;
  [[nodiscard]] const std::string& name(ResourceId id) const { return names_[index(id)]; }
  [[nodiscard]] std::size_t size() const { return names_.size(); }

  /// All zeros for a resource that no node has ever had.
  [[nodiscard]] const ResourceColumns& operator[](ResourceId id) const {
    return columns_[index(id)].free.empty() ? zeros_ : columns_[index(id)];
  }

  /// The nodes with so much of some resource that a percentage of it is not exact in a double.
  [[nodiscard]] const std::vector<NodeId>& oversized() const { return oversized_; }

  /// Moves `seen` up to the present, and gives the blocks of nodes that have changed since: all of them if `seen`
  /// is zero or far behind. The result is valid until the next call.
  kernels::Blocks catch_up(std::uint64_t& seen) const;
  /// The same for a kernel, which sweeps all blocks in the time that it takes to visit an eighth of them apart.
  kernels::Blocks catch_up_or_sweep(std::uint64_t& seen) const {
    seen = version_ - seen > all_blocks_.size() / 8 ? 0 : seen;
    return catch_up(seen);
  }

  [[nodiscard]] kernels::Blocks all_blocks() const { return all_blocks_; }

  void grow(std::size_t capacity);
  void set_allocatable(NodeId node, const api::ResourceList& allocatable);
  /// `amount` is negative for a pod that leaves.
  void add_requested(NodeId node, ResourceId id, std::int64_t amount);
  /// Has catch_up() give this node's block.
  void log_change(NodeId node);

 private:
  ResourceColumns& writable(ResourceId id);

  std::vector<std::string> names_;
  StringMap<ResourceId> by_name_;
  std::deque<ResourceColumns> columns_;
  ResourceColumns zeros_;
  std::vector<NodeId> oversized_;

  static constexpr std::size_t log_size = 2048;
  std::array<std::uint32_t, log_size> log_{};  ///< A ring: the block that each version changed.
  std::vector<std::uint64_t> last_change_;     ///< By block.
  std::uint64_t version_ = log_size;
  mutable std::uint64_t newest_seen_ = 0;
  std::vector<std::uint32_t> all_blocks_;
  mutable std::vector<std::uint32_t> changed_blocks_;
};

}  // namespace berth
