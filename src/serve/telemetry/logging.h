#pragma once

namespace berth {

/// Sends the log to standard error, as text or as one JSON object a line with kube-scheduler's keys.
void start_logging(bool as_json, int verbosity);

}  // namespace berth
