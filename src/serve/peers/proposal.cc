#include "serve/peers/proposal.h"

#include <array>

#include "api/decode/answer.h"
#include "base/ids.h"
#include "base/json_text.h"

namespace berth::peers {
namespace {

constexpr auto stage_names = std::to_array<std::string_view>({"proposed", "accepted", "refused", "retracted"});

}  // namespace

std::string_view name_of(Proposal::Stage stage) { return stage_names.at(index(stage)); }

std::string write_proposal(const Proposal& proposal, const std::string& uid) {
  Json json{{"uid", uid}, {"node", proposal.node}, {"stage", name_of(proposal.stage)}};
  if (!proposal.round.empty()) {
    json.update({{"round", proposal.round}, {"of", proposal.of}, {"position", proposal.position}});
  }
  if (!proposal.reason.empty()) {
    json["reason"] = proposal.reason;
  }
  return text_of(json);
}

std::optional<Proposal> read_proposal(std::string_view text, const std::string& uid) {
  if (text.empty()) {
    return std::nullopt;
  }
  Answer fields(text);
  const auto* const stage = std::ranges::find(stage_names, fields["stage"].text());
  if (stage == stage_names.end() || fields["uid"].text() != uid) {
    return std::nullopt;
  }
  const Proposal proposal{.node = fields["node"].string(),
                          .stage = static_cast<Proposal::Stage>(stage - stage_names.begin()),
                          .round = fields["round"].string(),
                          .of = static_cast<std::size_t>(fields["of"].int32(0).value_or(0)),
                          .position = static_cast<std::size_t>(fields["position"].int32(0).value_or(0)),
                          .reason = fields["reason"].string()};
  return fields.is_sound() ? std::optional(proposal) : std::nullopt;
}

}  // namespace berth::peers
