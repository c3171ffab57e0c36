#include "daemon/peers/duty.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/stable_hash.h"
#include "base/text.h"

namespace berth::peers {
namespace {

/// A lease for each namespace would make a takeover cost as many writes as there are namespaces.
const std::vector<Duty>& numbered_homes() {
  constexpr std::size_t count = 32;
  static const std::vector<Duty> homes = [] {
    std::vector<Duty> all(count);
    for (std::size_t number = 0; number < count; ++number) {
      all[number] = {.kind = Duty::Kind::home, .name = fmt::format("{:02}", number)};
    }
    return all;
  }();
  return homes;
}

}  // namespace

const Duty& home_of(std::string_view namespace_name) {
  return numbered_homes()[stable_hash(0, namespace_name) % numbered_homes().size()];
}

const Duties& all_homes() {
  static const Duties homes(numbered_homes().begin(), numbered_homes().end());
  return homes;
}

std::size_t count_of(Duty::Kind kind, const Duties& duties) {
  return static_cast<std::size_t>(std::ranges::count(duties, kind, &Duty::kind));
}

std::string describe(const Duties& duties) {
  std::vector<std::string_view> partitions;
  for (const Duty& duty : duties) {
    if (duty.kind == Duty::Kind::partition) {
      partitions.push_back(duty.name.empty() ? std::string_view("no label") : duty.name);
    }
  }
  const bool is_global = duties.contains(global_duty());
  return fmt::format("{}{}{} {}{}", counted(partitions.size(), "partition"),
                     partitions.empty() ? "" : fmt::format(" ({})", fmt::join(partitions, ", ")),
                     is_global ? "," : " and", counted(count_of(Duty::Kind::home, duties), "home"),
                     is_global ? " and the global lease" : "");
}

}  // namespace berth::peers
