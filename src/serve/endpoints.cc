#include "serve/endpoints.h"

namespace berth {

Reply Endpoints::operator()(const IncomingRequest& request) const {
  const std::string& path = request.path;
  if (const auto refusal = authorizer.refusal(request, open_paths)) {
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
