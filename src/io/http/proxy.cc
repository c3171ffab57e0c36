#include "io/http/proxy.h"

#include <arpa/inet.h>

#include <algorithm>
#include <bitset>
#include <optional>

#include "base/environment.h"
#include "base/text.h"

namespace berth {
namespace {

/// An IP address as its bits in "0" and "1", so that a network is a prefix. Those of IPv4 are mapped into IPv6.
std::optional<std::string> address_bits(const std::string& text) {
  in6_addr address{};
  if (inet_pton(AF_INET6, (text.contains(':') ? text : "::ffff:" + text).c_str(), &address) != 1) {
    return std::nullopt;
  }
  std::string bits;
  for (const unsigned char byte : address.s6_addr) {
    bits += std::bitset<8>(byte).to_string();
  }
  return bits;
}

bool is_in_network(const std::string& host, std::string_view network) {
  const std::vector<std::string> parts = split(network, "/");
  const std::optional<std::string> own = address_bits(host);
  const std::optional<std::string> base = address_bits(parts.front());
  const bool is_ipv6 = network.contains(':');
  const std::int64_t length = parse_integer(parts.back()).value_or(-1);
  if (!own || !base || is_ipv6 != host.contains(':') || length < 0 || length > (is_ipv6 ? 128 : 32)) {
    return false;
  }
  return own->starts_with(base->substr(0, static_cast<std::size_t>(length + (is_ipv6 ? 0 : 96))));
}

/// Whether one entry of NO_PROXY covers the destination.
bool exempts(std::string entry, const std::string& host, const std::string& port) {
  if (entry == "*" || entry.contains('/')) {
    return entry == "*" || is_in_network(host, entry);
  }
  if (const std::size_t colon = entry.rfind(':'); colon != std::string::npos && !address_bits(entry)) {
    if (colon + 1 < entry.size() && entry.substr(colon + 1) != port) {
      return false;
    }
    entry.resize(colon);
    std::erase_if(entry, [](char letter) { return letter == '[' || letter == ']'; });
  }
  if (const std::optional<std::string> address = address_bits(host)) {
    return address == address_bits(entry);
  }
  entry.erase(0, entry.starts_with("*.") ? 1 : 0);
  return entry.starts_with('.') ? host.ends_with(entry) : !entry.empty() && ("." + host).ends_with("." + entry);
}

std::string in_either_case(const std::string& name) {
  const std::string value = environment_variable(name).value_or("");
  return value.empty() ? environment_variable(lower_case(name)).value_or("") : value;
}

}  // namespace

std::string proxy_from_environment(const Destination& destination) {
  const std::string host = lower_case(destination.host);
  const bool is_exempt =
      host == "localhost" ||
      std::ranges::any_of(split("127.0.0.0/8,::1," + in_either_case("NO_PROXY"), ","), [&](const std::string& entry) {
        return exempts(lower_case(trimmed(entry)), host, destination.port);
      });
  return is_exempt ? "" : in_either_case(destination.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY");
}

}  // namespace berth
