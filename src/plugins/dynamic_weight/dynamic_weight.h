#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Shares the cluster among the namespaces that have an ElasticQuota: their turns in the queue, a cap at max, and
/// preemption to take back what others have borrowed of their min.
std::unique_ptr<Plugin> make_dynamic_weight(const api::Field& args);

}  // namespace berth::plugins
