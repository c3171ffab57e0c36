#include "io/kube/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <nlohmann/json.hpp>

#include "api/decode/answer.h"
#include "api/decode/values.h"
#include "io/files/byte_stream.h"

namespace berth {
namespace {

using namespace std::chrono_literals;

/// Failures and refusals cause no more than one refresh in this time.
constexpr auto least_interval = 1s;
constexpr auto token_file_interval = 1min;
constexpr auto plugin_time_limit = 60s;
constexpr std::size_t most_plugin_output = std::size_t{1} << 20U;

std::vector<char*> as_arguments(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  std::ranges::transform(texts, std::back_inserter(pointers), [](std::string& text) { return text.data(); });
  pointers.push_back(nullptr);
  return pointers;
}

/// Reads until the other end closes. False if that takes too long, or too much comes.
bool read_all(int descriptor, std::string& output) {
  const auto deadline = std::chrono::steady_clock::now() + plugin_time_limit;
  std::array<char, 4096> buffer{};
  while (output.size() < most_plugin_output) {
    pollfd waiting{.fd = descriptor, .events = POLLIN, .revents = 0};
    const auto left =
        std::chrono::duration_cast<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left <= 0s || poll(&waiting, 1, static_cast<int>(left.count())) == 0) {
      return false;
    }
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count <= 0) {
      return true;
    }
    output.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return false;
}

/// Runs a program without a shell, and returns its standard output. `environment` goes before the process's own.
Result<std::string> output_of(std::vector<std::string> command, std::vector<std::string> environment) {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text(*variable);
    const std::string_view name = text.substr(0, text.find('=') + 1);
    if (std::ranges::none_of(environment, [&](const std::string& given) { return given.starts_with(name); })) {
      environment.emplace_back(text);
    }
  }
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail("{}", std::generic_category().message(errno));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &actions, nullptr, as_arguments(command).data(),
                                 as_arguments(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output;
  const bool ended = error != 0 || read_all(ends[0], output);
  close(ends[0]);
  if (error != 0) {
    return fail("{}", std::generic_category().message(error));
  }
  if (!ended) {
    kill(child, SIGKILL);
  }
  if (int status = 0; waitpid(child, &status, 0) != child || status != 0) {
    return fail("{}", ended ? "it failed" : "it took too long or printed too much");
  }
  return output;
}

}  // namespace

void Credentials::distrust() { next_refresh_ = std::min(next_refresh_, last_refresh_ + least_interval); }

Certificates Credentials::certificates() const {
  const Certificates& own = from_plugin_.key.empty() ? files_.current() : from_plugin_;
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
    if (const Result<> ran = run_plugin(*access_.exec, http); !ran) {
      const Clock::time_point end = Clock::now();  // A plugin that is slow to fail gets at most half of the time.
      last_refresh_ = end + (end - now);
      next_refresh_ = last_refresh_ + least_interval;
      return fail("the exec plugin {} gave no credentials: {}", access_.exec->command.front(), ran.error().message);
    }
  }
  return {};
}

Result<> Credentials::run_plugin(const ExecPlugin& plugin, HttpClient& http) {
  nlohmann::json info{
      {"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", {{"interactive", false}}}};
  if (plugin.wants_cluster_info) {
    info["spec"]["cluster"] = {{"server", access_.endpoint.url},
                               {"tls-server-name", access_.endpoint.tls_server_name},
                               {"insecure-skip-tls-verify", access_.endpoint.skip_verification},
                               {"certificate-authority-data", absl::Base64Escape(files_.current().authority)}};
  }
  std::vector<std::string> environment = plugin.environment;
  environment.push_back("KUBERNETES_EXEC_INFO=" + info.dump());
  const auto output = output_of(plugin.command, std::move(environment));
  BERTH_TRY(output);

  Answer answer(*output);
  const api::Field status = answer["status"];
  const api::Time expiry = api::decode_time(status["expirationTimestamp"]);
  if ((status["token"].text().empty() && status["clientKeyData"].text().empty()) || !answer.is_sound()) {
    return fail("its output is not an ExecCredential with a token or a certificate");
  }
  token_ = status["token"].string();
  if (status["clientKeyData"]) {
    from_plugin_ = {.certificate = status["clientCertificateData"].string(), .key = status["clientKeyData"].string()};
    http.set_certificates(certificates());
  }
  const api::Time a_year_on = Clock::to_time_t(last_refresh_ + (365 * 24h));
  next_refresh_ = std::max(next_refresh_, Clock::from_time_t(std::clamp<api::Time>(expiry, 0, a_year_on)) - 10s);
  return {};
}

}  // namespace berth
