#include "daemon/endpoints.h"

#include <algorithm>

namespace berth {

Reply Endpoints::operator()(const IncomingRequest& request) const {
  const std::string& path = request.path;
  const auto opens = [&](std::string_view open) {
    return open.ends_with('*') ? path.starts_with(open.substr(0, open.size() - 1)) : path == open;
  };
  if (const auto refusal = std::ranges::any_of(open_paths, opens) ? std::nullopt : authorizer.refusal(request)) {
    return *refusal;
  }
  if (path == "/configz") {
    return {.body = configuration.current().description, .content_type = "application/json"};
  }
  if (path == "/healthz" || path == "/livez") {
    return {.body = "ok"};
  }
  if (path == "/readyz") {
    return is_ready ? Reply{.body = "ok"} : Reply{.status = 503, .body = "the cluster has not been listed yet\n"};
  }
  if (path == "/metrics") {
    return {.body = metrics.render(), .content_type = std::string(prometheus_text)};
  }
  return {.status = 404, .body = "not found\n"};
}

}  // namespace berth
