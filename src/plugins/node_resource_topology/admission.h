#pragma once

#include "plugins/node_resource_topology/zones.h"

/// What a kubelet's Topology Manager and its managers of CPUs, memory and devices do with a new pod.
namespace berth::plugins::numa {

/// What of a pod may be aligned.
struct Needs {
  Needs() = default;
  explicit Needs(const api::Containers& containers);

  std::vector<api::Container> parts;
  api::Container whole;
  api::Container hinted;  ///< For the pod scope: the whole, less the huge pages that no main container asks for.
  api::ResourceList lasting;
};

struct Admission {
  std::vector<Mask> masks;                  ///< By container, or one for the pod. Zero where nothing is aligned.
  const api::Container* refused = nullptr;  ///< The part of the Needs for which the kubelet would reject the pod.
};

/// The memory manager rejects an amount such as 1.1Gi, which is not whole bytes.
inline bool is_whole(api::Quantity quantity) { return quantity.exact_millis() % 1000 == 0; }

/// Takes the pod's share of the zones, unless it is refused.
Admission admit(const Needs& needs, Zones& zones);

/// Whether some container of the pod needs more memory than any one zone has.
bool spans_zones(const Needs& needs, Zones& zones);

}  // namespace berth::plugins::numa
