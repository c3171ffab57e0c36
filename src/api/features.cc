#include "api/features.h"

#include <algorithm>
#include <array>

namespace berth::api {
namespace {

constexpr auto deciding_gates = std::to_array<Features::Gate>({
    {"AllAlpha", false},
    {"AllBeta", true},
    {"DRAExtendedResource", false},
    {"InPlacePodVerticalScaling", true},
    {"MatchLabelKeysInPodTopologySpread", true},
    {"NodeInclusionPolicyInPodTopologySpread", true},
    {"PodLevelResources", true},
    {"StorageCapacityScoring", false},
    {"VolumeAttributesClass", true},
});

}  // namespace

Features::Features() : gates_(deciding_gates) {}

std::optional<bool> Features::is_enabled(std::string_view gate) const {
  const auto found = std::ranges::find(gates_, gate, &Gate::name);
  return found != gates_.end() ? std::optional(found->is_on) : std::nullopt;
}

}  // namespace berth::api
