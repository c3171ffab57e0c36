#pragma once

#include "admission/admission.h"
#include "advice/rebalance/wishes.h"
#include "api/document.h"
#include "base/error.h"

namespace berth::rebalance {

/// Reads a DeschedulerPolicy. `source` names its file in errors, and `admission` knows the priority classes.
Result<Wishes> read_policy(const api::Document& document, std::string_view source, const Admission& admission);

}  // namespace berth::rebalance
