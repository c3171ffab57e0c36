#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace berth {

/// Dense indexes into the cluster's tables. An id is reused once its object has gone.
enum class NodeId : std::uint32_t {};
enum class PodId : std::uint32_t {};
enum class ResourceId : std::uint32_t {};

template <typename Id>
  requires std::is_enum_v<Id>
constexpr std::size_t index(Id id) {
  return static_cast<std::size_t>(id);
}

}  // namespace berth
