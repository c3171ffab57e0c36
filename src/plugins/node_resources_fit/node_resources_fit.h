#pragma once

#include <memory>

#include "api/decode/field.h"
#include "framework/plugin.h"
#include "plugins/node_resources_fit/strategy.h"

namespace berth::plugins {

/// NodeResourcesFit with the strategy given from outside the arguments, as the plugins of old configurations gave it.
std::unique_ptr<Plugin> make_node_resources_fit_with(const api::Field& args, const Handle& handle, Strategy::Type type,
                                                     const api::Field& resources);

}  // namespace berth::plugins
