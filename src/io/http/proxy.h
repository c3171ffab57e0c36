#pragma once

#include <string>
#include <string_view>

namespace berth {

/// Where a request goes. An address of IPv6 has no brackets.
struct Destination {
  std::string scheme;
  std::string host;
  std::string port;
};

/// The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY call for, by Go's rules and so by kubectl's. Empty for none.
/// libcurl's own differ: it puts the variables in lower case first, reads ALL_PROXY, and knows no ports or wildcards.
std::string proxy_from_environment(const Destination& destination);

}  // namespace berth
