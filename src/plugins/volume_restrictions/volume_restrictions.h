#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Keeps apart the pods that cannot share a disk on one node, or a ReadWriteOncePod claim on any.
std::unique_ptr<Plugin> make_volume_restrictions(const api::Field& args);

}  // namespace berth::plugins
