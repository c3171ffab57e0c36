#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"
#include "plugins/node_resources_fit/strategy.h"

namespace berth::plugins {

/// Refuses nodes that lack room for the pod's requests, and scores the others by how full they would be.
std::unique_ptr<Plugin> make_node_resources_fit(const api::Field& args);

/// The same, with the strategy given from outside the arguments, as the plugins of old configurations gave it.
std::unique_ptr<Plugin> make_node_resources_fit_with(const api::Field& args, Strategy::Type type,
                                                     const api::Field& resources);

}  // namespace berth::plugins
