#include "framework/status_writes.h"

#include <fmt/format.h>

namespace berth {
namespace {

class StatusCall final : public ApiCall {
 public:
  StatusCall(StatusWrite write, std::shared_ptr<std::atomic<bool>> has_failed)
      : ApiCall(write.object), write_(std::move(write)), has_failed_(std::move(has_failed)) {}

  Step start() override { return {.request = request()}; }

  Step resume(const HttpResponse& response) override {
    constexpr unsigned most_failures = 6;
    if (is_transient(response) && failures_ < most_failures) {
      return {.request = request(), .failures = failures_++};
    }
    if (response.ok() && !write_.read_path.empty()) {
      write_.read_path.clear();
      answer_ = response.body;
      return start();
    }
    outcome.failure = response.ok() || response.status == 404 ? "" : describe_failure(response);
    *has_failed_ = !outcome.failure.empty();
    return {};
  }

 private:
  [[nodiscard]] HttpRequest request() const {
    return !write_.read_path.empty()
               ? HttpRequest{.path = write_.read_path}
               : HttpRequest{.method = "PATCH",
                             .path = write_.path + "/status",
                             .headers = {fmt::format("Content-Type: application/{}+json", write_.patch_type)},
                             .body = write_.patch(answer_)};
  }

  StatusWrite write_;
  std::shared_ptr<std::atomic<bool>> has_failed_;
  std::string answer_;
  unsigned failures_ = 0;
};

}  // namespace

void StatusWrites::offer(const std::string& uid, StatusWrite write, BindingHandle& handle) {
  Sent& sent = offered_[uid] = std::move(sent_[uid]);
  if (sent.has_failed && *sent.has_failed && rounds_ % rounds_between_retries == 0) {
    sent = {};
  }
  if (sent.digest != write.digest && sent_in_round_ < most_per_round) {
    ++sent_in_round_;
    sent = {.digest = write.digest, .has_failed = std::make_shared<std::atomic<bool>>()};
    handle.call(std::make_shared<StatusCall>(std::move(write), sent.has_failed), {});
  }
}

void StatusWrites::end_round() {
  sent_ = std::exchange(offered_, {});
  sent_in_round_ = 0;
  ++rounds_;
}

std::string object_path(std::string_view api_version, std::string_view resource, const api::Meta& object) {
  return fmt::format("/apis/{}/namespaces/{}/{}/{}", api_version, url_escape(object.namespace_name), resource,
                     url_escape(object.name));
}

}  // namespace berth
