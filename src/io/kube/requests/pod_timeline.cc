#include "io/kube/requests/pod_timeline.h"

#include "api/decode/answer.h"
#include "api/decode/pod.h"
#include "api/decode/values.h"
#include "io/kube/api_client.h"

namespace berth {
namespace {

void add_scheduling(ApiClient& client, const ObjectReference& pod, api::Timeline& timeline) {
  constexpr double longest = 1e9;
  const std::string selector = url_escape("reason=Scheduled,involvedObject.uid=" + pod.uid);
  Answer events(client
                    .call({.path = fmt::format("/api/v1/namespaces/{}/events?fieldSelector={}",
                                               url_escape(pod.namespace_name), selector)})
                    .body);
  for (const api::Field event : events["items"].items()) {
    Answer timings(event["metadata"]["annotations"][api::timings_annotation].text());
    for (api::TimelineStage leg : api::scheduling_legs) {
      if (const std::optional<double> seconds = api::decode_number(timings[leg.stage], 0, longest)) {
        leg.seconds = *seconds;
        timeline.push_back(leg);
      }
    }
  }
}

}  // namespace

api::Timeline read_timeline(const ClusterAccess& access, const ObjectReference& pod) {
  ApiClient client(access);
  Answer object(client.call(get_pod(pod)).body);
  api::Timeline timeline;
  api::Time last = api::decode_time(object["metadata"]["creationTimestamp"]);
  const auto add = [&](std::string_view condition, api::TimelineStage leg) {
    const api::Field reached = api::condition(object["status"], condition);
    const api::Time when = api::decode_time(reached["lastTransitionTime"]);
    if (reached["status"].text() == "True" && when != api::not_yet && last != api::not_yet) {
      leg.seconds = static_cast<double>(std::max<api::Time>(0, when - last));
      leg.is_precise = false;
      last = std::max(last, when);
      timeline.push_back(leg);
    }
  };
  add("PodScheduled", {.stage = "scheduling", .meaning = "from its creation until it was bound"});
  add_scheduling(client, pod, timeline);
  add("PodReadyToStartContainers", {.stage = "sandbox", .meaning = "mounting volumes and setting up its network"});
  add("Initialized", {.stage = "init", .meaning = "its init containers"});
  add("Ready", {.stage = "ready", .meaning = "pulling images and starting, until it last became Ready"});
  return timeline;
}

}  // namespace berth
