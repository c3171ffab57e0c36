#include "daemon/peers/share_out.h"

#include <algorithm>
#include <vector>

namespace berth::peers {

Holders share_out(const Duties& duties, const std::set<std::string>& members, const Holders& now) {
  const std::size_t each = duties.size() / members.size();
  std::size_t left_over = duties.size() % members.size();
  std::map<std::string, std::size_t> loads;
  for (const std::string& member : members) {
    loads[member] = 0;
  }
  Holders holders;
  std::vector<Duty> loose;
  for (const Duty& duty : duties) {
    const auto held = now.find(duty);
    const auto load = held == now.end() ? loads.end() : loads.find(held->second);
    if (load != loads.end() && load->second < each + (left_over > 0 ? 1 : 0)) {
      left_over -= load->second++ == each ? 1U : 0U;
      holders[duty] = load->first;
    } else {
      loose.push_back(duty);
    }
  }
  for (const Duty& duty : loose) {
    const auto idlest = std::ranges::min_element(loads, {}, [](const auto& load) { return load.second; });
    ++idlest->second;
    holders[duty] = idlest->first;
  }
  return holders;
}

}  // namespace berth::peers
