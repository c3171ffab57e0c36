#include "io/kube/credentials.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "io/files/byte_stream.h"

namespace berth {
namespace {

using namespace std::chrono_literals;

/// Failures and refusals cause no more than one refresh in this time.
constexpr auto least_interval = 1s;
constexpr auto token_file_interval = 1min;

}  // namespace

void Credentials::distrust() { next_refresh_ = std::min(next_refresh_, last_refresh_ + least_interval); }

Certificates Credentials::certificates() const {
  const Certificates& own = from_plugin_.client.key.empty() ? files_.current() : from_plugin_.client;
  return {.authority = files_.current().authority, .certificate = own.certificate, .key = own.key};
}

Result<> Credentials::refresh(HttpClient& http) {
  if (files_.poll()) {
    http.set_certificates(certificates());
  }
  const Clock::time_point now = Clock::now();
  if (now < next_refresh_) {
    return {};
  }
  last_refresh_ = now;
  next_refresh_ = now + least_interval;
  if (!access_.token_file.empty()) {
    auto text = read_file(access_.token_file);
    BERTH_TRY(text);
    absl::StripAsciiWhitespace(&*text);
    token_ = std::move(*text);
    next_refresh_ = now + token_file_interval;
  } else if (access_.exec && access_.token.empty()) {
    if (const Result<> ran = ask_plugin(*access_.exec, http); !ran) {
      const Clock::time_point end = Clock::now();  // A plugin that is slow to fail gets at most half of the time.
      last_refresh_ = end + (end - now);
      next_refresh_ = last_refresh_ + least_interval;
      return fail("the exec plugin {} gave no credentials: {}", access_.exec->command.front(), ran.error().message);
    }
  }
  return {};
}

Result<> Credentials::ask_plugin(const ExecPlugin& plugin, HttpClient& http) {
  Endpoint cluster = access_.endpoint;
  cluster.tls.authority = files_.current().authority;
  Result<ExecCredential> credential = get_credential(plugin, cluster, from_plugin_.serial);
  BERTH_TRY(credential);
  from_plugin_ = std::move(*credential);
  token_ = from_plugin_.token;
  http.set_certificates(certificates());
  last_refresh_ = Clock::now();
  next_refresh_ = std::max(last_refresh_ + least_interval, from_plugin_.renew_at);
  return {};
}

}  // namespace berth
