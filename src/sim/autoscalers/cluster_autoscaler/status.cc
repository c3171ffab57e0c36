#include "sim/autoscalers/cluster_autoscaler/status.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace berth::cluster_autoscaler {
namespace {

std::size_t number_after(const std::string& text, const RE2& pattern) {
  constexpr std::size_t largest = 100'000;
  std::size_t number = 0;
  return RE2::PartialMatch(text, pattern, &number) ? std::min(number, largest) : 0;
}

// The status is YAML since 1.30, and was prose before. Both have a paragraph for each group, with the same few words.
std::vector<GroupStatus> parse_groups(std::string_view status) {
  static const RE2 heading(R"((?i)nodeGroups:\s*)");
  static const RE2 start(R"(\s{0,2}- .*|\s*Name:.*)");
  static const RE2 name(R"((?m)^[\s-]*[nN]ame:\s*["']?([^\s"']+))");
  static const RE2 least(R"(minSize[:=]\s*(\d+))");
  static const RE2 most(R"(maxSize[:=]\s*(\d+))");
  static const RE2 target(R"(cloudProviderTarget[:=]\s*(\d+))");
  static const RE2 registered(R"((?s)\bregistered(?:=|:.*?total:\s*)(\d+))");
  static const RE2 backoff(R"((?:status|ScaleUp):\s+Backoff)");
  static const RE2 never_joined(R"(longUnregistered[:=]\s*(\d+))");
  static const RE2 unhealthy(R"((?:status|Health):\s+Unhealthy)");
  std::vector<std::string> paragraphs;
  bool is_cluster_unhealthy = false;
  bool has_begun = false;
  for (const std::string& line : split(status, "\n")) {
    if (has_begun && RE2::FullMatch(line, start)) {
      paragraphs.emplace_back();
    }
    is_cluster_unhealthy = is_cluster_unhealthy || (!has_begun && RE2::PartialMatch(line, unhealthy));
    has_begun = has_begun || RE2::FullMatch(line, heading);
    if (!paragraphs.empty()) {
      paragraphs.back() += line + "\n";
    }
  }
  std::vector<GroupStatus> groups;
  for (const std::string& text : paragraphs) {
    GroupStatus group{.least = number_after(text, least),
                      .most = number_after(text, most),
                      .target = number_after(text, target),
                      .registered = number_after(text, registered),
                      .never_joined = number_after(text, never_joined),
                      .is_backed_off = RE2::PartialMatch(text, backoff),
                      .is_unhealthy = is_cluster_unhealthy || RE2::PartialMatch(text, unhealthy)};
    if (RE2::PartialMatch(text, name, &group.name)) {
      groups.push_back(std::move(group));
    }
  }
  return groups;
}

api::Object decode_status(const api::Field& object, api::Meta meta, api::Pool& /*pool*/) {
  return Status{.meta = std::move(meta), .groups = parse_groups(object["data"]["status"].text())};
}

}  // namespace

std::span<const api::Kind> status_kinds() {
  static constexpr std::array kinds{api::Kind{.name = Status::kind,
                                              .api_version = "v1",
                                              .resource = "configmaps",
                                              .namespaced = true,
                                              .decode_body = decode_status,
                                              .only_name = "cluster-autoscaler-status",
                                              .is_dispensable = true}};
  return kinds;
}

}  // namespace berth::cluster_autoscaler
