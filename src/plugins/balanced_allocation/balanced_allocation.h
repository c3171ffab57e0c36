#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// NodeResourcesBalancedAllocation: prefers nodes whose resources would be used in equal shares.
std::unique_ptr<Plugin> make_balanced_allocation(const api::Field& args);

}  // namespace berth::plugins
