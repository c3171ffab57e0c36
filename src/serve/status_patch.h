#pragma once

#include "api/decode/answer.h"
#include "base/json_text.h"
#include "framework/binding.h"
#include "io/kube/requests/pod_requests.h"

namespace berth {

/// One patch to a pod's status.
class StatusPatch final : public ApiCall {
 public:
  StatusPatch(const ObjectReference& pod, const std::string& status)
      : ApiCall("Pod " + pod.key()), request_(merge_status(pod, status)) {}

  Step start() override { return {.request = request_}; }

  Step resume(const HttpResponse& response) override {
    constexpr unsigned most_failures = 4;
    if (is_transient(response) && failures_ < most_failures) {
      return {.request = request_, .failures = failures_++};
    }
    outcome = response.ok() ? Outcome{.version = Answer(response.body)["metadata"]["resourceVersion"].string()}
                            : Outcome{.failure = describe_failure(response)};
    return {};
  }

 private:
  HttpRequest request_;
  unsigned failures_ = 0;
};

/// Sets the nominatedNodeName of a pod whose binding has to wait, so that autoscalers leave it its node.
class Announcement final : public PreBindWork {
 public:
  Announcement(ObjectReference pod, std::string node) : pod_(std::move(pod)), node_(std::move(node)) {}

  // The pod is bound whether or not that succeeds, but not before it has ended, since it changes the pod's version.
  void start(BindingHandle& handle) override {
    handle.patch_status(pod_, text_of({{"nominatedNodeName", node_}}),
                        [has_ended = has_ended_](const ApiCall::Outcome& /*outcome*/) { *has_ended = true; });
  }
  Result<bool> poll(Instant /*now*/) override { return *has_ended_; }

 private:
  ObjectReference pod_;
  std::string node_;
  std::shared_ptr<bool> has_ended_ = std::make_shared<bool>(false);
};

}  // namespace berth
