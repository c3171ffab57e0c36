#include <fmt/format.h>

#include "base/text.h"
#include "io/compose/service.h"

namespace berth::compose {
namespace {

constexpr std::int64_t most_ports = 1024;

/// Either syntax, as it was written.
struct Entry {
  std::string address;
  std::string published;
  std::string target;
  std::string protocol;
  bool is_on_host = false;
};

struct Range {
  std::int64_t first = 0;  ///< Zero for none.
  std::int64_t count = 1;
};

/// Cuts off what follows the last colon.
std::string pop_part(std::string& text) {
  const std::size_t colon = text.rfind(':');
  std::string part = text.substr(colon + 1);
  text.resize(colon == std::string::npos ? 0 : colon);
  return part;
}

Entry read_entry(const Field& field) {
  if (is_mapping(field)) {
    return {.address = field["host_ip"].string(),
            .published = field["published"].string(),
            .target = field["target"].required().string(),
            .protocol = field["protocol"].string(),
            .is_on_host = field["mode"].choice<bool>({{"host", true}, {"ingress", false}}).value_or(false)};
  }
  const std::vector<std::string> halves = split(field.required().text(), "/");
  Entry entry{.address = halves.front(), .protocol = halves.size() > 1 ? halves.back() : ""};
  entry.target = pop_part(entry.address);
  entry.published = pop_part(entry.address);
  std::erase_if(entry.address, [](char letter) { return letter == '[' || letter == ']'; });
  return entry;
}

Range read_range(const std::string& text, const Field& field) {
  const std::vector<std::string> ends = split(text.empty() ? "0" : text, "-");
  const std::int64_t first = parse_integer(ends.front()).value_or(-1);
  const std::int64_t last = parse_integer(ends.back()).value_or(-1);
  if (ends.size() > 2 || first < 0 || last < first || last > UINT16_MAX) {
    field.fail(fmt::format("\"{:.64}\" is not a port or a range of ports", text));
    return {};
  }
  return {.first = first, .count = last - first + 1};
}

std::string protocol_of(const Entry& entry, const Field& field) {
  const std::string name = lower_case(entry.protocol);
  if (name == "udp" || name == "sctp") {
    return name == "udp" ? "UDP" : "SCTP";
  }
  if (!name.empty() && name != "tcp") {
    field.fail("the protocol must be tcp, udp or sctp");
  }
  return "TCP";
}

class PortList {
 public:
  void add(const Field& field) {
    const Entry entry = read_entry(field);
    const Range target = read_range(entry.target, field);
    const Range published = read_range(entry.published, field);
    if (target.first == 0 || (published.first != 0 && published.count != target.count && target.count > 1)) {
      field.fail("needs a container's port, or as many of those as of published ones");
    } else if (total_ += target.count; total_ > most_ports) {
      field.fail(fmt::format("the service has more than {} ports, which is the limit", most_ports));
    } else {
      if (published.count > target.count) {
        field.warn("Kubernetes cannot choose from a range, so only its first port is published");
      }
      for (std::int64_t step = 0; step < target.count; ++step) {
        add_one(entry, protocol_of(entry, field), target.first + step,
                published.first != 0 ? published.first + step : 0);
      }
    }
  }

  Ports take() { return std::move(ports_); }

 private:
  void add_one(const Entry& entry, const std::string& protocol, std::int64_t target, std::int64_t published) {
    const auto service_port = [&](std::int64_t port) {
      return Json{{"name", fmt::format("{}-{}", lower_case(protocol), port)},
                  {"port", port},
                  {"protocol", protocol},
                  {"targetPort", target}};
    };
    const bool is_new = targets_.emplace(protocol, target).second;
    // A port on one address of the host must not be opened to all.
    const bool has_address = !entry.address.empty() && entry.address != "0.0.0.0" && entry.address != "::";
    const bool takes_host_port = published != 0 && (entry.is_on_host || has_address);
    if (is_new || takes_host_port) {
      Json& port = ports_.of_container.emplace_back(Json{{"containerPort", target}, {"protocol", protocol}});
      put(port, "hostPort", takes_host_port ? Json(published) : Json());
      put(port, "hostIP", takes_host_port && has_address ? entry.address : "");
    }
    if (is_new) {
      ports_.inside.push_back(service_port(target));
    }
    if (published != 0 && !takes_host_port && published_.emplace(protocol, published).second) {
      ports_.published.push_back(service_port(published));
    }
  }

  Ports ports_;
  std::set<std::pair<std::string, std::int64_t>> targets_;
  std::set<std::pair<std::string, std::int64_t>> published_;
  std::int64_t total_ = 0;
};

}  // namespace

Ports ports_of(const Field& service) {
  PortList list;
  for (const std::string_view key : {"ports", "expose"}) {
    for (const Field entry : service[key].items()) {
      list.add(entry);
    }
  }
  return list.take();
}

}  // namespace berth::compose
