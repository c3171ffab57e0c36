#include "plugins/dynamic_resources/claim_call.h"

#include "api/decode/answer.h"
#include "plugins/dynamic_resources/decode.h"

namespace berth {

ApiCall::Step ClaimCall::read(std::optional<unsigned> failures) {
  const bool is_class = classes_.size() < change_.configured_classes.size();
  awaiting_ = is_class ? Awaiting::device_class : Awaiting::claim;
  return {
      .request = is_class ? get_device_class(change_, change_.configured_classes[classes_.size()]) : get_claim(change_),
      .failures = failures};
}

ApiCall::Step ClaimCall::resume(const HttpResponse& response) {
  if (awaiting_ == Awaiting::protobuf && response.ok()) {
    awaiting_ = Awaiting::write;
    next_.request.body = with_addition(response.body, next_.addition);
    return {.request = next_.request};
  }
  if (awaiting_ == Awaiting::protobuf || awaiting_ == Awaiting::write) {
    return after_write(response);
  }
  if (is_transient(response) || response.status == 401) {
    return read(failures_++);
  }
  if (response.status == 404) {
    return not_found(response);
  }
  if (!response.ok()) {
    return end(describe_failure(response));
  }
  if (awaiting_ == Awaiting::claim) {
    return write(response.body);
  }
  classes_.push_back(response.body);
  return read();
}

ApiCall::Step ClaimCall::not_found(const HttpResponse& response) {
  // The answer names no object if it is the version that the server lacks.
  const std::span<const std::string_view> older = api::device_kinds().front().older_versions;
  if (Answer(response.body)["details"]["name"].text().empty() && versions_tried_ < older.size()) {
    change_.api_version = older[versions_tried_++];
    return read();
  }
  if (awaiting_ == Awaiting::claim && change_.to_create && !gives_up_ && outcome.version.empty()) {
    awaiting_ = Awaiting::write;
    next_ = {.request = create_claim(change_)};
    return {.request = next_.request};
  }
  if (change_.action == ClaimChange::Action::remove) {
    return end("");
  }
  return end(gives_up_ ? last_failure_ : describe_failure(response));
}

ApiCall::Step ClaimCall::write(const std::string& claim) {
  outcome.version = Answer(claim)["metadata"]["resourceVersion"].string();
  const Result<std::optional<ClaimWrite>> next = next_write(change_, claim, classes_);
  if (!next) {
    return end(next.error().message);
  }
  const std::optional<ClaimWrite>& wanted = *next;
  if (!wanted || gives_up_) {
    return end(wanted ? last_failure_ : "");
  }
  next_ = *wanted;
  awaiting_ = next_.addition.empty() ? Awaiting::write : Awaiting::protobuf;
  return {.request = next_.addition.empty() ? next_.request : get_claim_as_protobuf(change_)};
}

ApiCall::Step ClaimCall::after_write(const HttpResponse& response) {
  constexpr unsigned most_failures = 5;
  if (response.ok() && next_.request.method == "DELETE") {
    return end("");
  }
  if (response.ok()) {
    // A mutating webhook could undo each write, for ever.
    gives_up_ = Answer(response.body)["metadata"]["resourceVersion"].text() == outcome.version;
    last_failure_ = "the write had no effect";
    return write(response.body);
  }
  const bool is_unanswered = !response.failure.empty() || response.status == 504;
  last_failure_ = fmt::format("{:.500}", describe_failure(response));
  gives_up_ = !is_unanswered && (failures_ >= most_failures || (!is_transient(response) && response.status != 409));
  return read(failures_++);
}

ApiCall::Step ClaimCall::end(std::string failure) {
  outcome.failure = std::move(failure);
  return {};
}

}  // namespace berth
