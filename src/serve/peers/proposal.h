#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace berth::peers {

/// What a pod's namespace shard and the holder of a node say to each other, in the annotation berth.dev/proposal.
/// Every write of it, like the binding, names the version of the pod that it is based on, so only one answer can land.
struct Proposal {
  enum class Stage : std::uint8_t {
    proposed,   ///< By the namespace shard.
    accepted,   ///< By the holder, for one of a gang. It binds once all the others are accepted too.
    refused,    ///< By the holder.
    retracted,  ///< By the namespace shard.
  };

  std::string node;
  Stage stage = Stage::proposed;
  std::string round;         ///< The same for the pods of a gang that were proposed together. Empty for any other pod.
  std::size_t of = 0;        ///< How many those are.
  std::size_t position = 0;  ///< Among them, in the order of placing, which is the order in which their rules hold.
  std::string reason;        ///< Of a refusal.

  /// Every peer counts the pod as being on the node while it is.
  [[nodiscard]] bool is_open() const { return stage == Stage::proposed || stage == Stage::accepted; }
  bool operator==(const Proposal&) const = default;
};

std::string_view name_of(Proposal::Stage stage);

// The text names the pod's uid, so that one which is copied to another pod means nothing there.
std::string write_proposal(const Proposal& proposal, const std::string& uid);
std::optional<Proposal> read_proposal(std::string_view text, const std::string& uid);

}  // namespace berth::peers
