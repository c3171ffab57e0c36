#pragma once

#include "config/configuration.h"

namespace berth::cli {

struct PackingConfiguration {
  Configuration configuration;
  std::string text;
};

/// The same configuration, with MostAllocated in each profile. Nothing if that would not be valid.
std::optional<PackingConfiguration> with_packing(const Configuration& configuration);

}  // namespace berth::cli
