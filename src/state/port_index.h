#pragma once

#include <map>
#include <string>
#include <utility>

#include "api/pod.h"
#include "base/string_map.h"
#include "state/node_counts.h"

namespace berth {

/// Whether two pods on one node cannot both have these ports.
inline bool collide(const api::Port& a, const api::Port& b) {
  return a.protocol == b.protocol && a.host_port == b.host_port &&
         (a.host_ip.empty() || b.host_ip.empty() || a.host_ip == b.host_ip);
}

/// Where each host port is taken.
class PortIndex {
 public:
  void count(const api::Port& port, const NodeCount& change) {
    const auto by_address = taken_.try_emplace({port.protocol, port.host_port}).first;
    NodeCounts& counts = by_address->second[port.host_ip];
    counts.add(change);
    if (counts.empty()) {
      by_address->second.erase(port.host_ip);
    }
    if (by_address->second.empty()) {
      taken_.erase(by_address);
    }
  }

  /// Calls `visit` with the NodeCounts of each port that collides with `port`.
  template <typename Visit>
  void for_each_collision(const api::Port& port, Visit visit) const {
    if (const auto* by_address = find_in(taken_, Number{port.protocol, port.host_port})) {
      for (const auto& [address, counts] : *by_address) {
        if (address.empty() || port.host_ip.empty() || address == port.host_ip) {
          visit(counts);
        }
      }
    }
  }

 private:
  using Number = std::pair<api::Protocol, std::int32_t>;
  std::map<Number, std::map<std::string, NodeCounts>> taken_;
};

}  // namespace berth
