#include "io/kube/requests/event_requests.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "base/ids.h"
#include "base/json_text.h"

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

Json refer_to(const ObjectReference& pod) {
  return {
      {"apiVersion", "v1"}, {"kind", "Pod"}, {"namespace", pod.namespace_name}, {"name", pod.name}, {"uid", pod.uid}};
}

Json event_body(const Wording& wording, Json regarding, const std::string& note, const std::string& controller,
                const std::string& instance) {
  constexpr std::size_t longest_note = 1024;
  constexpr std::size_t longest_instance = 128;
  return {{"apiVersion", "events.k8s.io/v1"},
          {"kind", "Event"},
          {"eventTime", micro_timestamp()},
          {"type", wording.type},
          {"reason", wording.reason},
          {"action", wording.action},
          {"regarding", std::move(regarding)},
          {"note", note.size() <= longest_note ? note : note.substr(0, longest_note - 8) + " ..."},
          {"reportingController", controller},
          {"reportingInstance", (controller + "-" + instance).substr(0, longest_instance)}};
}

}  // namespace

HttpRequest create_event(const PodEvent& event, const std::string& name, const std::string& instance) {
  Json body =
      event_body(wordings.at(index(event.reason)), refer_to(event.pod), event.note, event.scheduler_name, instance);
  body["metadata"]["name"] = name;
  if (event.related) {
    body["related"] = refer_to(*event.related);
  }
  if (const auto& timings = event.timings) {
    std::vector<std::string> members;
    for (std::size_t leg = 0; leg < timings->size(); ++leg) {
      if ((*timings)[leg] > 0) {
        members.push_back(fmt::format(R"("{}":{:.4g})", api::scheduling_legs[leg].stage, (*timings)[leg]));
      }
    }
    body["metadata"]["annotations"][std::string(api::timings_annotation)] =
        fmt::format("{{{}}}", fmt::join(members, ","));
  }
  return {.method = "POST", .path = events_in(event.pod.namespace_name), .body = text_of(body)};
}

HttpRequest create_event(const NodeEvent& event, const std::string& instance) {
  Json body = event_body({.type = event.is_warning ? "Warning" : "Normal", .reason = event.reason, .action = "Healing"},
                         {{"apiVersion", "v1"}, {"kind", "Node"}, {"name", event.node}, {"uid", event.uid}}, event.note,
                         "berth", instance);
  body["metadata"]["generateName"] = "berth-healing-";
  return {.method = "POST", .path = events_in("default"), .body = text_of(body)};
}

HttpRequest update_series(const std::string& namespace_name, const std::string& name, std::int64_t count) {
  return {.method = "PATCH",
          .path = events_in(namespace_name) + "/" + url_escape(name),
          .headers = {"Content-Type: application/merge-patch+json"},
          .body = text_of({{"series", {{"count", count}, {"lastObservedTime", micro_timestamp()}}}})};
}

}  // namespace berth
