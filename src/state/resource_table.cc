#include "state/resource_table.h"

#include <algorithm>
#include <numeric>

#include "api/resources.h"

namespace berth {
namespace {

/// A hundred times this still fits the 53 bits of a double.
constexpr std::int64_t largest_exact = std::int64_t{1} << 46U;

void resize(ResourceColumns& columns, std::size_t capacity) {
  columns.allocatable.resize(capacity);
  columns.requested.resize(capacity);
  columns.free.resize(capacity);
  columns.allocatable_real.resize(capacity);
  columns.requested_real.resize(capacity);
  columns.percent_used.resize(capacity);
  columns.percent_per_unit.resize(capacity);
  columns.least_free.resize(capacity / kernels::block_size);
}

}  // namespace

ResourceTable::ResourceTable() {
  for (const std::string_view name : {api::pods, api::cpu, api::memory, api::ephemeral_storage}) {
    intern(name);
  }
  // The padded ones cannot be looked up by name.
  names_.insert(names_.end(), {std::string(api::cpu), std::string(api::memory)});
  columns_.resize(names_.size());
}

ResourceId ResourceTable::intern(std::string_view name) {
  if (const auto known = find(name)) {
    return *known;
  }
  const auto id = static_cast<ResourceId>(names_.size());
  names_.emplace_back(name);
  columns_.emplace_back();
  by_name_.emplace(name, id);
  return id;
}

std::optional<ResourceId> ResourceTable::find(std::string_view name) const {
  const ResourceId* id = find_in(by_name_, name);
  return id != nullptr ? std::optional(*id) : std::nullopt;
}

kernels::Blocks ResourceTable::catch_up(std::uint64_t& seen) const {
  const std::uint64_t since = std::exchange(seen, version_);
  newest_seen_ = version_;
  if (version_ - since >= log_size) {
    return all_blocks_;
  }
  changed_blocks_.resize(std::max<std::size_t>(changed_blocks_.size(), version_ - since));
  std::size_t count = 0;
  for (std::uint64_t version = since + 1; version <= version_; ++version) {
    const std::uint32_t block = log_[version % log_size];
    changed_blocks_[count] = block;
    count += last_change_[block] == version ? 1U : 0U;
  }
  return std::span(changed_blocks_).first(count);
}

void ResourceTable::grow(std::size_t capacity) {
  if (capacity == zeros_.free.size()) {
    return;
  }
  resize(zeros_, capacity);
  for (ResourceColumns& columns : columns_) {
    resize(columns, columns.free.empty() ? 0 : capacity);
  }
  all_blocks_.resize(capacity / kernels::block_size);
  std::iota(all_blocks_.begin(), all_blocks_.end(), 0);
  last_change_.resize(all_blocks_.size());
  version_ += log_size;
}

void ResourceColumns::derive(NodeId node) {
  const std::size_t slot = index(node);
  total_free -= std::max<std::int64_t>(0, free[slot]);
  free[slot] = saturate(allocatable[slot] - requested[slot]);
  total_free += std::max<std::int64_t>(0, free[slot]);
  const std::size_t block = slot / kernels::block_size;
  least_free[block] = std::ranges::min(std::span(free).subspan(block * kernels::block_size, kernels::block_size));
  allocatable_real[slot] = static_cast<double>(allocatable[slot]);
  requested_real[slot] = static_cast<double>(saturate(requested[slot]));
  const double per_unit = allocatable[slot] == 0 ? 0 : 100 / allocatable_real[slot];
  percent_per_unit[slot] = static_cast<float>(per_unit);
  percent_used[slot] = static_cast<float>(per_unit * requested_real[slot]);
}

ResourceColumns& ResourceTable::writable(ResourceId id) {
  ResourceColumns& columns = columns_[index(id)];
  if (columns.free.empty()) {
    columns = zeros_;
  }
  return columns;
}

void ResourceTable::set_allocatable(NodeId node, const api::ResourceList& allocatable) {
  const auto set = [&](ResourceId id, std::int64_t amount) {
    ResourceColumns& columns = writable(id);
    columns.total_allocatable += Wide{amount} - std::exchange(columns.allocatable[index(node)], amount);
    columns.derive(node);
  };
  for (std::size_t position = 0; position < columns_.size(); ++position) {
    if (!columns_[position].free.empty()) {
      set(static_cast<ResourceId>(position), 0);
    }
  }
  std::int64_t largest = 0;
  for (const auto& [name, quantity] : allocatable) {
    const ResourceId id = intern(name);
    const std::int64_t amount = api::to_amount(name, quantity);
    set(id, amount);
    set(resource::padded(id), amount);
    largest = std::max(largest, amount);
  }
  std::erase(oversized_, node);
  if (largest > largest_exact) {
    oversized_.push_back(node);
  }
  log_change(node);
}

void ResourceTable::add_requested(NodeId node, ResourceId id, std::int64_t amount) {
  writable(id).requested[index(node)] += amount;
  columns_[index(id)].derive(node);
  log_change(node);
}

void ResourceTable::log_change(NodeId node) {
  const auto block = static_cast<std::uint32_t>(index(node) / kernels::block_size);
  if (last_change_[block] <= newest_seen_) {  // Otherwise nobody has seen the block's last entry yet, and it will do.
    last_change_[block] = ++version_;
    log_[version_ % log_size] = block;
  }
}

}  // namespace berth
