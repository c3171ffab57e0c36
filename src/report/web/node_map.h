#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "report/page.h"
#include "sim/simulated_cluster.h"

namespace berth::report {

/// How one node appears under one colouring.
struct Look {
  std::string_view tone;  ///< As page.css has them.
  std::string note;
  std::vector<std::string> lines;                ///< Shown when it is selected.
  std::optional<std::vector<std::string>> pods;  ///< Those that it had, if the colouring is of an earlier time.

  auto operator<=>(const Look&) const = default;
};

struct Colouring {
  std::string name;
  std::vector<std::pair<std::string_view, std::string_view>> legend;  ///< Tones, and what they mean.
  std::function<Look(NodeId)> look;
  bool is_opening = true;  ///< The map opens with the first such, and otherwise with the nodes' use.
};

/// The pool that an autoscaler or a cloud has the node in. Empty if none is known.
std::string pool_name(const SimulatedCluster& simulated, NodeId node);

/// Gives a web page the nodes as they are now, and does nothing for any other.
void draw_map(const Page& page, const SimulatedCluster& simulated, const std::vector<Colouring>& colourings = {});

}  // namespace berth::report
