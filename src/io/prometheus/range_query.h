#pragma once

#include <chrono>
#include <functional>

#include "api/decode/document.h"
#include "io/kube/api_client.h"

namespace berth {

/// Why a query to Prometheus failed, in its own words where it gave any.
std::string describe_query_failure(const HttpResponse& response);

struct RangeQuery {
  std::string expression;
  std::chrono::seconds length;  ///< Up to the present.
  std::chrono::seconds step;
};

/// Asks Prometheus a piece at a time, so that no answer is large. `take` is given each, and says how many samples it
/// had.
Result<> query_range(ApiClient& client, const RangeQuery& query,
                     const std::function<Result<std::size_t>(const api::Document&)>& take);

}  // namespace berth
