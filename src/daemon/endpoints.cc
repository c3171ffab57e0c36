#include "daemon/endpoints.h"

#include <algorithm>

namespace berth {

Reply Endpoints::operator()(const IncomingRequest& request) const {
  const std::string& path = request.path;
  const auto opens = [&](std::string_view open) {
    return open.ends_with('*') ? path.starts_with(open.substr(0, open.size() - 1)) : path == open;
  };
  if (std::ranges::none_of(open_paths, opens)) {
    return {.status = 403, .body = "forbidden: this path is not among --authorization-always-allow-paths\n"};
  }
  if (path == "/healthz" || path == "/livez") {
    return {.body = "ok"};
  }
  if (path == "/readyz") {
    return is_ready ? Reply{.body = "ok"} : Reply{.status = 503, .body = "the cluster has not been listed yet\n"};
  }
  if (path == "/metrics") {
    return {.body = metrics.render(), .content_type = "text/plain; version=0.0.4; charset=utf-8"};
  }
  return {.status = 404, .body = "not found\n"};
}

}  // namespace berth
