#pragma once

#include "daemon/messages.h"

/// The requests by which a ChangeClaim is made. Each write carries the version that it was worked out from.
namespace berth {

HttpRequest get_claim(const PodReference& claim);
HttpRequest get_device_class(const std::string& name);

/// The next write, given the claim and its configured classes as the API server has just sent them. Nothing if the
/// claim is as it should be.
Result<std::optional<HttpRequest>> next_write(const command::ChangeClaim& change, const std::string& claim,
                                              const std::vector<std::string>& classes);

}  // namespace berth
