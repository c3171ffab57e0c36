#include "io/kube/authorizer.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "api/decode/answer.h"
#include "base/json_text.h"
#include "base/string_map.h"

namespace berth {
namespace {

constexpr std::chrono::seconds memory{10};
constexpr std::chrono::seconds patience{10};
constexpr std::chrono::minutes authority_lifetime{1};
constexpr std::size_t most_remembered = 256;

HttpResponse ask(ApiClient& client, const std::string& group, std::string_view kind, std::string_view resource,
                 const Json& spec) {
  return client.call({.method = "POST",
                      .path = fmt::format("/apis/{}/v1/{}", group, resource),
                      .body = text_of({{"apiVersion", group + "/v1"}, {"kind", kind}, {"spec", spec}}),
                      .timeout = patience});
}

Reply unavailable(const HttpResponse& response) {
  spdlog::warn("cannot check a caller with the API server: {}", describe_failure(response));
  return {.status = 500, .body = "the API server could not be asked about this request\n"};
}

}  // namespace

Result<std::string> Authorizer::client_authority() {
  const std::scoped_lock lock(mutex_);
  const HttpResponse response = authentication_.call(
      {.path = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication", .timeout = patience});
  if (!response.ok()) {
    return fail("{}", describe_failure(response));
  }
  return Answer(response.body)["data"]["client-ca-file"].string();
}

CertificateSource Authorizer::with_client_authority(CertificateSource own) {
  struct Published {
    std::string authority;
    bool was_asked = false;
    ApiClient::Clock::time_point ask_at;
  };
  return [this, own = std::move(own), published = std::make_shared<Published>()] {
    if (const auto now = ApiClient::Clock::now(); now >= published->ask_at) {
      const Result<std::string> answer = client_authority();
      if (!answer && !published->was_asked) {
        spdlog::warn(
            "the HTTPS port takes tokens but no client certificates, since berth cannot read the cluster's client CA: "
            "{}",
            answer.error().message);
      }
      *published = {
          .authority = answer.value_or(published->authority), .was_asked = true, .ask_at = now + authority_lifetime};
    }
    Result<Certificates> certificates = own();
    if (certificates) {
      certificates->authority = published->authority;
    }
    return certificates;
  };
}

std::optional<Reply> Authorizer::review(const IncomingRequest& request) {
  Json subject{{"user", "system:anonymous"}, {"groups", {"system:unauthenticated"}}};
  if (!request.certified_user.empty()) {
    subject = {{"user", request.certified_user}, {"groups", request.certified_groups}};
    subject["groups"].push_back("system:authenticated");
  } else if (!request.bearer_token.empty()) {
    const HttpResponse response =
        ask(authentication_, "authentication.k8s.io", "TokenReview", "tokenreviews", {{"token", request.bearer_token}});
    if (!response.ok()) {
      return unavailable(response);
    }
    Answer answer(response.body);
    if (!answer["status"]["authenticated"].boolean()) {
      return Reply{.status = 401, .body = "unauthorized\n"};
    }
    const api::Field user = answer["status"]["user"];
    subject = {{"user", user["username"].text()}, {"uid", user["uid"].text()}, {"groups", user["groups"].strings()}};
    for (const api::Field extra : user["extra"].members()) {
      subject["extra"][std::string(extra.key())] = extra.strings();
    }
  }
  subject["nonResourceAttributes"] = {{"path", request.path}, {"verb", request.is_post ? "post" : "get"}};
  const HttpResponse response =
      ask(authorization_, "authorization.k8s.io", "SubjectAccessReview", "subjectaccessreviews", subject);
  if (!response.ok()) {
    return unavailable(response);
  }
  return Answer(response.body)["status"]["allowed"].boolean()
             ? std::nullopt
             : std::optional(Reply{.status = 403, .body = "forbidden\n"});
}

std::optional<Reply> Authorizer::refusal(const IncomingRequest& request, std::span<const std::string> open_paths) {
  const auto opens = [&](std::string_view open) {
    return open.ends_with('*') ? request.path.starts_with(open.substr(0, open.size() - 1)) : request.path == open;
  };
  if (std::ranges::any_of(open_paths, opens)) {
    return std::nullopt;
  }
  // Refused rather than queued, so that callers cannot take up the threads that also answer health checks.
  constexpr int most_waiting = 4;
  if (++waiting_ > most_waiting) {
    --waiting_;
    return Reply{.status = 429, .body = "too many requests\n"};
  }
  const std::scoped_lock lock(mutex_);
  --waiting_;
  if (ApiClient::Clock::now() >= forget_at_ || remembered_.size() >= most_remembered) {
    remembered_.clear();
    forget_at_ = ApiClient::Clock::now() + memory;
  }
  if (const auto* known = find_in(remembered_, request)) {
    return *known;
  }
  return remembered_[request] = review(request);
}

}  // namespace berth
