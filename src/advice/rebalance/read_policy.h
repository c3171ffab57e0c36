#pragma once

#include "advice/rebalance/descheduler_policy.h"
#include "api/decode/document.h"
#include "base/error.h"
#include "sim/admission/admission.h"

namespace berth::rebalance {

/// Reads a DeschedulerPolicy. `source` names its file in errors, and `admission` knows the priority classes.
Result<DeschedulerPolicy> read_policy(const api::Document& document, std::string_view source,
                                      const Admission& admission);

}  // namespace berth::rebalance
