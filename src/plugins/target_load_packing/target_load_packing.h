#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// scheduler-plugins' score of this name: it packs nodes up to a target of real CPU use, and spreads beyond it.
std::unique_ptr<Plugin> make_target_load_packing(const api::Field& args);

}  // namespace berth::plugins
