#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "serve/leader/leader.h"
#include "serve/live_scheduler.h"
#include "support/manifests.h"

namespace berth::test {

inline std::unique_ptr<Coordinator> as_leader(LiveParts parts) { return std::make_unique<Leader>(parts); }

/// A LiveScheduler that is told of objects one by one, on a clock that stands still in between.
class Script {
 public:
  explicit Script(std::string_view configuration = "", const plugins::Registry& registry = plugins::registry())
      : registry_(registry),
        scheduler_(must(configuration_of(configuration, registry)), 0, std::chrono::days(1), as_leader) {
    spdlog::set_level(spdlog::level::off);
  }

  void watch(const std::string& manifests, bool exists = true) {
    for (api::Manifest& manifest : must(read_manifests(manifests, pool_, registry_)).manifests) {
      scheduler_.take({.object = std::move(manifest.object), .exists = exists}, now_);
    }
  }

  void hear(const auto& event) { scheduler_.take(event, now_); }

  /// Lets time pass, and gives the bindings, evictions and nominations that follow.
  std::vector<std::string> after(std::chrono::seconds time) {
    now_ += time;
    scheduler_.advance(now_);
    while (scheduler_.has_next()) {
      scheduler_.schedule_next(now_);
    }
    std::vector<std::string> lines;
    for (const Command& next : scheduler_.take_commands()) {
      const auto* status = std::get_if<command::SetStatus>(&next);
      conditions_written += status != nullptr && status->change.condition ? 1 : 0;
      if (const auto* bind = std::get_if<command::Bind>(&next)) {
        lines.push_back(fmt::format("bind {} {}", bind->pod.name, bind->node));
        last_binding = *bind;
      } else if (const auto* evict = std::get_if<command::Evict>(&next)) {
        lines.push_back("evict " + evict->pod.name);
      } else if (const auto* consult = std::get_if<command::CallExtenders>(&next)) {
        lines.push_back(fmt::format("consult {}", fmt::join(consult->nodes, " ")));
      } else if (status != nullptr && status->change.nominated_node) {
        lines.push_back(fmt::format("nominate {} {}", status->pod.name, status->change.nominated_node.value_or("")));
      }
    }
    return lines;
  }

  [[nodiscard]] const LiveScheduler& scheduler() const { return scheduler_; }

  command::Bind last_binding;
  int conditions_written = 0;

 private:
  const plugins::Registry& registry_;
  api::Pool pool_;
  LiveScheduler scheduler_;
  Instant now_ = Instant() + std::chrono::hours(1);
};

}  // namespace berth::test
