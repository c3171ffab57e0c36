#include "apps/agent/resctrl.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <fstream>

#include "apps/agent/containers.h"
#include "base/string_map.h"
#include "base/text.h"

namespace berth::agent {
namespace {

namespace fs = std::filesystem;
using Ways = std::uint64_t;
using Schema = std::map<std::int64_t, Ways>;  ///< By the cache's id.

constexpr std::string_view prefix = "berth-";

Ways parse_ways(std::string_view text) {
  Ways ways = 0;
  std::from_chars(text.begin(), text.end(), ways, 16);
  return ways;
}

/// The kernel pads the masks with spaces.
Schema read_schema(const fs::path& group) {
  Schema schema;
  std::ifstream file(group / "schemata");
  for (std::string line; std::getline(file, line);) {
    std::erase(line, ' ');
    for (const std::string& entry : line.starts_with("L3:") ? split(line.substr(3), ";") : std::vector<std::string>()) {
      const std::vector<std::string> halves = split(entry, "=");
      schema[parse_integer(halves.front()).value_or(0)] = parse_ways(halves.back());
    }
  }
  return schema;
}

bool is_own(const fs::path& group) {
  constexpr std::size_t shortest_uid = 32;
  const std::string name = group.filename();
  return name.starts_with(prefix) && name.size() >= prefix.size() + shortest_uid &&
         name.find_first_not_of("0123456789abcdef-", prefix.size()) == std::string::npos;
}

/// The highest run of `count` ways within `room`, or none.
Ways find_run(Ways room, std::int64_t count) {
  for (Ways run = count > 0 && count <= 64 ? ~Ways{0} << (64 - count) : 0; std::popcount(run) == count && run != 0;
       run >>= 1U) {
    if ((run & ~room) == 0) {
      return run;
    }
  }
  return 0;
}

class Resctrl {
 public:
  explicit Resctrl(const Roots& roots)
      : sys_(roots.sys),
        root_(roots.sys / "fs" / "resctrl"),
        usual_(read_schema(root_)),
        whole_(parse_ways(word_in(root_ / "info/L3/cbm_mask"))) {
    std::ranges::copy_if(folders_in(root_), std::back_inserter(others_), std::not_fn(is_own));
  }

  [[nodiscard]] std::optional<int> count() const {
    std::optional<int> least;
    for (const auto& [cache, ways] : usual_) {
      least = std::min(least.value_or(INT32_MAX), std::popcount(pool_of(cache)));
    }
    return least;
  }

  Result<> enforce(const std::vector<CacheUser>& users) {
    for (const fs::path& group : folders_in(root_)) {
      if (is_own(group) && std::ranges::none_of(users, [&](const CacheUser& one) { return group_of(one) == group; })) {
        // The kernel takes a group's files away with it, and lets no one else. Any other filesystem needs the reverse.
        std::error_code error;
        if (!fs::remove(group, error) && error && fs::remove_all(group, error) == static_cast<std::uintmax_t>(-1)) {
          trouble_ = fail("cannot remove {}: {}", group.string(), error.message());
        }
      }
    }
    std::vector<ResctrlGroup> members(users.size());
    std::ranges::transform(users, members.begin(), [&](const CacheUser& user) {
      return ResctrlGroup{
          .user = &user, .caches = caches_of(user), .before = read_schema(group_of(user)), .after = usual_};
    });
    for (const auto& [cache, ways] : usual_) {
      if (!lay_out(cache, members, true)) {
        lay_out(cache, members, false);
      }
    }
    std::ranges::for_each(members, [&](const ResctrlGroup& member) { settle(member); });
    return trouble_;
  }

 private:
  struct ResctrlGroup {
    const CacheUser* user = nullptr;
    std::set<std::int64_t> caches;
    Schema before;
    Schema after;  ///< A cache that it does not use has the default group's mask. One with no room for it has zero.
  };

  [[nodiscard]] fs::path group_of(const CacheUser& user) const { return root_ / (std::string(prefix) + user.pod_uid); }

  /// The longest run that neither hardware nor another group has. A group with the whole cache has set none aside.
  [[nodiscard]] Ways pool_of(std::int64_t cache) const {
    Ways room = whole_ & ~parse_ways(word_in(root_ / "info/L3/shareable_bits"));
    std::vector<fs::path> groups = others_;
    groups.push_back(root_);
    for (const fs::path& group : groups) {
      const Ways theirs = read_schema(group)[cache];
      room &= theirs == whole_ ? whole_ : ~theirs;
    }
    Ways longest = 0;
    for (int count = std::popcount(room); count > 0 && longest == 0; --count) {
      longest = find_run(room, count);
    }
    return longest;
  }

  [[nodiscard]] std::set<std::int64_t> caches_of(const CacheUser& user) const {
    Cpus cpus;
    std::ranges::for_each(user.cgroups, [&](const fs::path& one) { cpus.merge(cpus_of(one)); });
    std::set<std::int64_t> caches;
    for (const unsigned cpu : cpus) {
      for (const fs::path& cache : folders_in(sys_ / fmt::format("devices/system/cpu/cpu{}/cache", cpu))) {
        if (const auto id = parse_integer(word_in(cache / "id")); id && word_in(cache / "level") == "3") {
          caches.insert(*id);
        }
      }
    }
    return caches;
  }

  /// False if some pod finds no room. Moving a mask costs its pod a warm cache, so that is tried last.
  bool lay_out(std::int64_t cache, std::vector<ResctrlGroup>& members, bool keeps_masks) const {
    const std::int64_t fewest = parse_integer(word_in(root_ / "info/L3/min_cbm_bits")).value_or(1);
    Ways room = pool_of(cache);
    std::vector<ResctrlGroup*> homeless;
    for (ResctrlGroup& member : members) {
      if (!member.caches.empty() && !member.caches.contains(cache)) {
        continue;
      }
      const Ways* had = find_in(member.before, cache);
      if (keeps_masks && had != nullptr && *had != 0 &&
          find_run(*had & room, std::max(member.user->ways, fewest)) == *had) {
        room &= ~(member.after[cache] = *had);
      } else {
        homeless.push_back(&member);
      }
    }
    std::ranges::stable_partition(homeless, [](const ResctrlGroup* one) { return !one->before.empty(); });
    for (ResctrlGroup* member : homeless) {
      room &= ~(member->after[cache] = find_run(room, std::max(member->user->ways, fewest)));
    }
    return std::ranges::none_of(homeless, [&](ResctrlGroup* one) { return one->after[cache] == 0; });
  }

  void settle(const ResctrlGroup& member) {
    const fs::path group = group_of(*member.user);
    std::vector<std::string> entries;
    for (const auto& [cache, ways] : member.after) {
      if (ways == 0) {
        trouble_ =
            fail("the L3 cache {} has no {} free ways for the pod {}", cache, member.user->ways, member.user->pod_uid);
        return;
      }
      entries.push_back(fmt::format("{}={:x}", cache, ways));
    }
    std::error_code error;
    fs::create_directory(group, error);
    if (error ||
        (member.after != member.before &&
         !(std::ofstream(group / "schemata") << fmt::format("L3:{}\n", fmt::join(entries, ";")) << std::flush))) {
      const std::vector<std::string> status = words_in(root_ / "info/last_cmd_status");
      trouble_ = fail("cannot set up {}: {}; the kernel says: {}", group.string(),
                      error ? error.message() : "its mask was refused", fmt::join(status, " "));
      return;
    }
    move_threads(*member.user);
  }

  /// New threads inherit their group. Those of another's group stay there.
  void move_threads(const CacheUser& user) {
    const fs::path tasks = group_of(user) / "tasks";
    std::set<std::string> placed;
    std::ranges::move(words_in(tasks), std::inserter(placed, placed.end()));
    std::ranges::for_each(others_, [&](const fs::path& group) {
      std::ranges::move(words_in(group / "tasks"), std::inserter(placed, placed.end()));
    });
    for (const fs::path& cgroup : user.cgroups) {
      for (const std::string& thread : threads_of(cgroup)) {
        if (thread == "0") {  // Which the kernel would take for the agent itself.
          trouble_ = fail("cannot see the pods' threads; run the agent in the host's PID namespace");
        } else if (!placed.contains(thread)) {
          std::ofstream(tasks, std::ios::app) << thread + "\n";  // It may have ended meanwhile.
        }
      }
    }
  }

  fs::path sys_;
  fs::path root_;
  Schema usual_;  ///< The default group's.
  Ways whole_;
  std::vector<fs::path> others_;
  Result<> trouble_;
};

}  // namespace

std::optional<int> count_cache_ways(const Roots& roots) { return Resctrl(roots).count(); }

Result<> enforce_cache_ways(const Roots& roots, const std::vector<CacheUser>& users) {
  return Resctrl(roots).enforce(users);
}

}  // namespace berth::agent
