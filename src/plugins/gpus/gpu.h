#pragma once

#include <absl/container/inlined_vector.h>

#include <span>
#include <string>
#include <vector>

#include "api/objects.h"
#include "state/pod_shape.h"

/// GPUs one by one, each with the parts of it that pods have.
namespace berth::gpus {

/// The resources that count whole GPUs.
inline constexpr auto whole_resources = std::to_array<std::string_view>({"nvidia.com/gpu", "amd.com/gpu"});
/// With these, nvidia.com/gpu is HAMi's number of devices.
inline constexpr auto hami_resources =
    std::to_array<std::string_view>({"nvidia.com/gpumem", "nvidia.com/gpumem-percentage", "nvidia.com/gpucores"});

/// The same part of each of some devices.
struct GpuRequest {
  enum class Style : std::uint8_t { whole, kai, hami, claim };

  Style style = Style::whole;
  std::int64_t devices = 1;
  std::int64_t thousandths = 1000;  ///< Of its memory, unless the next is given.
  std::int64_t mebibytes = 0;
  std::int64_t cores = 100;  ///< In percent.

  auto operator<=>(const GpuRequest&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const GpuRequest& one) {
    return H::combine(std::move(state), one.style, one.devices, one.thousandths, one.mebibytes, one.cores);
  }
};

/// A pod has one, or one for each of its containers with HAMi, or for each request of its claims.
using GpuRequests = absl::InlinedVector<GpuRequest, 1>;

GpuRequests requests_of(const PodShape& pod, const ResourceTable& resources);
/// Whether an init container asks for HAMi's resources. Those are not among the pod's requests.
bool shares_gpus_in_init(const api::Containers& containers);

struct Gpu {
  std::int64_t mebibytes = 0;  ///< Zero where nothing says.
  std::int64_t cores = 100;
  std::int64_t slots = INT32_MAX;  ///< How many pods may share it.
  std::int64_t used = 0;           ///< Of capacity().
  std::int64_t used_cores = 0;
  std::int64_t users = 0;

  /// So fine that thousandths and mebibytes are both exact.
  [[nodiscard]] std::int64_t capacity() const { return 1000 * std::max<std::int64_t>(1, mebibytes); }
  [[nodiscard]] std::int64_t amount_for(const GpuRequest& request) const;
  [[nodiscard]] bool fits(const GpuRequest& request) const;
  /// The part of it that is free, from 0 to 1.
  [[nodiscard]] double idle() const;
  /// With a `sign` of -1 it gives the part back.
  void take(const GpuRequest& request, int sign);

  bool operator==(const Gpu&) const = default;
};

/// Eight is the most that common nodes have.
using Gpus = absl::InlinedVector<Gpu, 8>;

/// One device that a pod has a part of.
struct Seat {
  std::size_t device = 0;
  GpuRequest request;
};
using Seats = absl::InlinedVector<Seat, 1>;

/// Whether the pod would get all its devices.
bool can_seat(const Gpus& gpus, const GpuRequests& requests);
/// Takes the fullest devices that fit or, where too few do, the emptiest.
Seats take_tightest(Gpus& gpus, const GpuRequests& requests);

/// What a node's nvidia.com/gpu stands for.
enum class Sharing : std::uint8_t {
  whole,
  hami,
  claimed,      ///< The node has no such resource. Its GPUs are in ResourceSlices.
  time_sliced,  ///< Or shared by MPS. Each is a turn on some device, and has no memory of its own.
  mig,          ///< Each is an instance, which is shared no further.
};

struct NodeGpus {
  Sharing sharing = Sharing::whole;
  std::string model;
  Gpus devices;  ///< None where they are time-sliced or MIG instances.
  /// By device: HAMi's id, or the group of the KAI pods that share it.
  std::vector<std::string> ids;

  /// With no pod on them.
  static NodeGpus of(const api::Node& node);
  /// Whether a pod can ask the node for GPUs in this way at all.
  [[nodiscard]] bool serves(GpuRequest::Style style) const;
};

}  // namespace berth::gpus
