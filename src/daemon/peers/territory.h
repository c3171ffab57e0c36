#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/peers/duty.h"
#include "engine/profile.h"
#include "engine/queue.h"

namespace berth::peers {

/// Which partition each node is in, which nodes this peer may bind to, and which are better avoided.
class Territory {
 public:
  explicit Territory(Settings settings) : settings_(std::move(settings)) {}

  /// Gives each profile a scorer that outweighs all its others, and is silent unless there are nodes to avoid.
  /// The territory must outlive the profiles.
  void steer(std::vector<Profile>& profiles) const;

  [[nodiscard]] const Duties& duties() const { return duties_; }
  void set_duties(Duties duties) { duties_ = std::move(duties); }
  [[nodiscard]] bool is_home_to(std::string_view namespace_name) const {
    return duties_.contains(home_of(namespace_name));
  }
  [[nodiscard]] bool may_bind_to(const std::string& node) const;

  /// Null for a node that is not known.
  [[nodiscard]] const Duty* partition_of(const std::string& node) const { return find_in(by_node_, node); }
  [[nodiscard]] Duties partitions() const;
  /// True if a node has come, gone or moved.
  bool take(const api::Node& node, bool exists, Instant now);

  /// Whether a proposal of this node is likely to go unanswered.
  [[nodiscard]] bool is_avoided(const std::string& node) const;
  /// For a partition whose holder does not answer. It lasts until another must have taken over.
  void note_silence(const Duty& partition, Instant now);
  void note_answer(const Duty& partition, Instant now);
  [[nodiscard]] Instant last_answer(const Duty& partition) const;
  /// Ends the silences and quarantines that have run their time.
  void advance(Instant now);

 private:
  class Steering;

  Settings settings_;
  Duties duties_;
  StringMap<Duty> by_node_;
  std::map<Duty, std::size_t> sizes_;
  /// Nodes that have changed their partition. Their last holder may not know yet, so for a while nobody binds to them.
  std::map<std::string, Instant> quarantined_;
  std::map<Duty, Instant> silent_;
  std::map<Duty, Instant> answers_;
  std::uint64_t version_ = 1;  ///< Of what is to be avoided.
};

}  // namespace berth::peers
