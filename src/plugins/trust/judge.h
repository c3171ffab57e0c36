#pragma once

#include <span>

#include "base/slot_cache.h"
#include "plugins/trust/policy.h"

namespace berth::trust {

struct Verdict {
  std::string image;
  std::size_t tier = 0;     ///< A position in TrustRules::tiers.
  bool is_refused = false;  ///< It may run nowhere.
  /// Why it is refused, or else what kept it from each tier above its own.
  std::vector<std::string> shortfalls;
  std::vector<std::string> remarks;  ///< Worth knowing, though they change nothing.

  [[nodiscard]] bool is_worse_than(const Verdict& other) const {
    return std::pair(is_refused, tier) > std::pair(other.is_refused, other.tier);
  }
};

/// The trust rules of each policy that has any, in order. A pod must meet them all. They are valid until the trust
/// store's version changes.
using RuleSets = std::vector<const api::TrustRules*>;

/// What counts where no policy has trust rules.
enum class Fallback : std::uint8_t { no_rules, default_rules };

RuleSets rules_in(const api::ImageTrustStore& trust_store, Fallback fallback);

/// The tier whose group a node with these labels is in.
std::optional<std::size_t> tier_of(const api::Labels& node, const api::TrustRules& rules);

/// A sentence, without its full stop: where the image may run, and why not higher.
std::string describe(const Verdict& verdict, const api::TrustRules& rules);

/// The one rule by which the scheduler, the webhook and `berth trust` all go. It keeps its verdicts for as long as
/// they hold, so it serves one ImageTrustStore, from one thread at a time. Each result is valid until the next call.
class Judge {
 public:
  const Verdict& of_image(const api::ImageTrustStore& trust_store, const api::TrustRules& rules,
                          const std::string& image);
  /// That of the least trusted, which is the top tier for none.
  Verdict of_images(const api::ImageTrustStore& trust_store, const api::TrustRules& rules,
                    std::span<const std::string> images);

 private:
  struct Kept {
    Verdict verdict;
    api::Time from = 0;
    api::Time until = 0;
  };

  SlotCache<std::pair<const api::TrustRules*, std::string>, Kept> verdicts_{4096};
};

}  // namespace berth::trust
