#include "io/kube/exec_plugin.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "api/decode/answer.h"
#include "api/decode/values.h"
#include "base/json_text.h"
#include "io/kube/subprocess.h"

namespace berth {
namespace {

using namespace std::chrono_literals;
using InteractiveMode = ExecPlugin::InteractiveMode;

/// Time for a login in a browser. With a terminal there is no limit, since a person can end it.
constexpr auto patience_without_terminal = 5min;

Json whole_value(const api::Field& field) {
  using enum api::Document::Type;
  Json json;
  switch (field.type()) {
    case object:
      json = Json::object();
      for (const api::Field member : field.members()) {
        json[std::string(member.key())] = whole_value(member);
      }
      return json;
    case array:
      return field.list(whole_value);
    case null:
      return json;
    case boolean:
      return field.boolean();
    default:
      json = Json::parse(field.scalar(), nullptr, false);
      return field.type() == string || json.is_discarded() ? Json(field.scalar()) : json;
  }
}

std::string exec_info(const ExecPlugin& plugin, const Endpoint& cluster, bool is_interactive) {
  Json info{
      {"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", {{"interactive", is_interactive}}}};
  if (plugin.wants_cluster_info) {
    info["spec"]["cluster"] = {{"server", cluster.url},
                               {"tls-server-name", cluster.tls_server_name},
                               {"insecure-skip-tls-verify", cluster.skip_verification},
                               {"certificate-authority-data", absl::Base64Escape(cluster.tls.authority)},
                               {"proxy-url", cluster.proxy_url},
                               {"config", plugin.cluster_config.empty() ? Json() : Json::parse(plugin.cluster_config)}};
  }
  return "KUBERNETES_EXEC_INFO=" + text_of(info);
}

Result<ExecCredential> run_plugin(const ExecPlugin& plugin, const Subprocess& process, std::uint64_t serial) {
  const auto output = output_of(process);
  if (!output) {
    const std::vector<std::string> hint = absl::StrSplit(output.error().is_missing ? plugin.install_hint : "",
                                                         absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
    return fail("{}{}{}", output.error().cause, hint.empty() ? "" : ". ", fmt::join(hint, " "));
  }
  Answer answer(*output);
  const api::Field status = answer["status"];
  const api::Time expiry = api::decode_time(status["expirationTimestamp"]);
  ExecCredential credential{
      .token = status["token"].string(),
      .client = {.certificate = status["clientCertificateData"].string(), .key = status["clientKeyData"].string()},
      .serial = serial};
  if ((credential.token.empty() && credential.client.key.empty()) || !answer.is_sound()) {
    return fail("its output is not an ExecCredential with a token or a certificate");
  }
  using Clock = std::chrono::system_clock;
  const api::Time a_year_on = Clock::to_time_t(Clock::now() + (365 * 24h));
  credential.renew_at = Clock::from_time_t(std::clamp<api::Time>(expiry, 0, a_year_on)) - 10s;
  return credential;
}

}  // namespace

ExecPlugin decode_exec_plugin(const api::Field& exec, const api::Field& cluster, const std::filesystem::path& folder) {
  const auto assignment = [](const api::Field& item) { return item["name"].string() + "=" + item["value"].string(); };
  ExecPlugin plugin{.api_version = exec["apiVersion"].required().string(),
                    .command = exec["args"].strings(),
                    .environment = exec["env"].list(assignment),
                    .interactive_mode = exec["interactiveMode"]
                                            .choice<InteractiveMode>({{"Never", InteractiveMode::never},
                                                                      {"IfAvailable", InteractiveMode::if_available},
                                                                      {"Always", InteractiveMode::always}})
                                            .value_or(InteractiveMode::if_available),
                    .install_hint = exec["installHint"].string(),
                    .wants_cluster_info = exec["provideClusterInfo"].boolean()};
  const std::string program = exec["command"].required().string();
  plugin.command.insert(plugin.command.begin(), program.contains('/') ? (folder / program).string() : program);
  for (const api::Field extension : cluster["extensions"].items()) {
    if (extension["name"].text() == "client.authentication.k8s.io/exec") {
      plugin.cluster_config = text_of(whole_value(extension["extension"]));
    }
  }
  return plugin;
}

Result<ExecCredential> get_credential(const ExecPlugin& plugin, const Endpoint& cluster, std::uint64_t worn_out) {
  const bool is_interactive = plugin.interactive_mode != InteractiveMode::never && isatty(STDIN_FILENO) == 1;
  if (!is_interactive && plugin.interactive_mode == InteractiveMode::always) {
    return fail("its interactiveMode is Always, and standard input is not a terminal");
  }
  Subprocess process{.command = plugin.command,
                     .environment = plugin.environment,
                     .reads_input = is_interactive,
                     .time_limit = is_interactive ? std::nullopt : std::optional(patience_without_terminal)};
  process.environment.push_back(exec_info(plugin, cluster, is_interactive));

  struct LastRun {
    Result<ExecCredential> outcome = ExecCredential();
    std::chrono::steady_clock::time_point end;
  };
  static std::mutex mutex;
  static std::map<std::tuple<std::string, std::vector<std::string>, std::vector<std::string>>, LastRun> known;
  static std::uint64_t runs = 0;
  const auto asked = std::chrono::steady_clock::now();
  const std::scoped_lock lock(mutex);
  auto& [outcome, end] = known[{cluster.url, process.command, process.environment}];
  // Those who have waited for a run take its outcome, so that one cancelled login is not followed by more prompts.
  if (end < asked &&
      (!outcome || outcome->serial == worn_out || std::chrono::system_clock::now() >= outcome->renew_at)) {
    outcome = run_plugin(plugin, process, ++runs);
    end = std::chrono::steady_clock::now();
  }
  return outcome;
}

}  // namespace berth
