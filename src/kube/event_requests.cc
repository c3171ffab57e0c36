#include "kube/event_requests.h"

#include <fmt/core.h>

#include <array>

#include "base/ids.h"
#include "kube/json_text.h"

namespace berth {
namespace {

struct Wording {
  std::string_view type;
  std::string_view reason;
  std::string_view action;
};

constexpr auto wordings = std::to_array<Wording>({{"Normal", "Scheduled", "Binding"},
                                                  {"Warning", "FailedScheduling", "Scheduling"},
                                                  {"Normal", "Preempted", "Preempting"}});

std::string events_in(const std::string& namespace_name) {
  return fmt::format("/apis/events.k8s.io/v1/namespaces/{}/events", url_escape(namespace_name));
}

Json refer_to(const PodReference& pod) {
  return {
      {"apiVersion", "v1"}, {"kind", "Pod"}, {"namespace", pod.namespace_name}, {"name", pod.name}, {"uid", pod.uid}};
}

}  // namespace

HttpRequest create_event(const Event& event, const std::string& name, const std::string& instance) {
  constexpr std::size_t longest_note = 1024;
  constexpr std::size_t longest_instance = 128;
  const Wording& wording = wordings.at(index(event.reason));
  Json body{{"apiVersion", "events.k8s.io/v1"},
            {"kind", "Event"},
            {"metadata", {{"name", name}}},
            {"eventTime", micro_timestamp()},
            {"type", wording.type},
            {"reason", wording.reason},
            {"action", wording.action},
            {"regarding", refer_to(event.pod)},
            {"note", event.note.size() <= longest_note ? event.note : event.note.substr(0, longest_note - 8) + " ..."},
            {"reportingController", event.scheduler_name},
            {"reportingInstance", (event.scheduler_name + "-" + instance).substr(0, longest_instance)}};
  if (event.related) {
    body["related"] = refer_to(*event.related);
  }
  return {.method = "POST", .path = events_in(event.pod.namespace_name), .body = text_of(body)};
}

HttpRequest update_series(const std::string& namespace_name, const std::string& name, std::int64_t count) {
  return {.method = "PATCH",
          .path = events_in(namespace_name) + "/" + url_escape(name),
          .headers = {"Content-Type: application/merge-patch+json"},
          .body = text_of({{"series", {{"count", count}, {"lastObservedTime", micro_timestamp()}}}})};
}

}  // namespace berth
