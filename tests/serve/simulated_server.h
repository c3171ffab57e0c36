#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "serve/messages.h"
#include "support/reference.h"

namespace berth::test {

/// As much of an API server as a LiveScheduler can tell.
class SimulatedServer {
 public:
  std::function<void(const StoredObject&)> watch;
  /// Called just before a binding lands.
  std::function<void(const api::Pod&, const std::string& node)> check;

  void add(api::Pod pod);
  void add(const api::Node& node);
  /// Gives the pod a new version, as any write does.
  void touch(api::Pod& pod, bool exists = true);
  void remove_pod(const std::string& key);
  void remove_node(const std::string& name);
  /// Carries out a write or, if it `fails`, refuses it. Returns what the scheduler would be told.
  std::optional<Event> apply(const Command& write, bool fails);

  [[nodiscard]] std::vector<StoredObject> list() const;
  /// The model without the pods that wait.
  [[nodiscard]] Model bound() const;

  Model model;
  std::size_t bindings = 0;
  std::size_t evictions = 0;
  std::map<peers::Proposal::Stage, std::size_t> proposals;

 private:
  [[nodiscard]] StoredObject stored(const api::Pod& pod, bool exists) const;
  api::Pod* find(const ObjectReference& reference);
  event::BindEnded::Outcome bind(const command::Bind& binding, bool fails);
  void set_status(const command::SetStatus& status);

  std::uint64_t revision_ = 0;
  std::map<std::string, std::string> annotations_;  ///< By uid.
};

/// Gives a scheduler any news but that of lists.
template <typename Scheduler>
void tell(Scheduler& scheduler, const Event& event, Instant now) {
  std::visit(
      [&]<typename T>(const T& item) {
        if constexpr (!std::is_same_v<T, event::Synchronised> && !std::is_same_v<T, event::Unsynchronised>) {
          scheduler.take(item, now);
        }
      },
      event);
}

}  // namespace berth::test
