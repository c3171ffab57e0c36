#include "serve/api_writer/extender_client.h"

#include <absl/strings/escaping.h>
#include <spdlog/spdlog.h>

#include <set>

#include "base/json_text.h"
#include "base/string_map.h"
#include "base/text.h"
#include "io/kube/certificate_files.h"

namespace berth {
namespace {

/// A listing of whole nodes is reused for this long.
constexpr std::chrono::seconds node_list_lifetime{5};

/// As in client-go, data takes the place of a file.
Result<Certificates> certificates_of(const ExtenderSettings& settings) {
  const auto file_of = [](const PemSource& source) { return source.base64.empty() ? source.file : ""; };
  const auto decode = [](const PemSource& source, std::string& text) {
    return source.base64.empty() || absl::Base64Unescape(source.base64, &text);
  };
  Result<Certificates> tls = CertificateFiles{.authority = file_of(settings.authority),
                                              .certificate = file_of(settings.certificate),
                                              .key = file_of(settings.key)}();
  if (tls && !(decode(settings.authority, tls->authority) && decode(settings.certificate, tls->certificate) &&
               decode(settings.key, tls->key))) {
    return fail("an extender's tlsConfig holds data that is not base64");
  }
  return tls;
}

/// Go reads names without regard to case, so extenders spell them in either way. Null where there is no such member.
const Json& member_ignoring_case(const Json& object, std::string_view name) {
  static const Json absent;
  for (const auto& [key, value] : object.items()) {
    if (object.is_object() && equal_but_for_case(key, name)) {
      return value;
    }
  }
  return absent;
}

std::string text_in(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }

Result<Json> json_of(const HttpResponse& response) {
  if (!response.ok()) {
    return fail("{}", describe_failure(response));
  }
  bool is_too_deep = false;
  const auto watch_depth = [&](int depth, Json::parse_event_t, Json&) {
    is_too_deep = is_too_deep || std::cmp_greater(depth, api::limits::nesting);
    return !is_too_deep;
  };
  Json json = Json::parse(response.body, watch_depth, false);
  return json.is_discarded() || is_too_deep ? fail("the answer is not JSON") : Result<Json>(std::move(json));
}

class Client final : public ExtenderClient {
 public:
  explicit Client(const ClusterAccess& cluster) : cluster_(cluster) {}

  Result<> add(const ExtenderSettings& settings) {
    const CertificateSource source = [settings] { return certificates_of(settings); };
    const Result<Certificates> tls = source();
    BERTH_TRY(tls);
    settings_.push_back(settings);
    servers_.emplace_back(ClusterAccess{.endpoint = {.url = settings.role.url,
                                                     .tls = *tls,
                                                     .tls_server_name = settings.server_name,
                                                     .skip_verification = settings.skip_verification},
                                        .certificate_source = source});
    return {};
  }

  event::ExtendersAnswered consult(const command::CallExtenders& question) override {
    event::ExtendersAnswered answer;
    const auto pod = json_of(cluster_.call(get_pod(question.pod)));
    if (!pod) {
      return {.failure = "cannot read the pod for its extenders: " + pod.error().message};
    }
    const Result<> asked =
        question.preemptions.empty()
            ? ask_about_nodes(question, *pod, answer.extender_result)
            : ask_about_preemptions(question, *pod, answer.preemptions.emplace(question.preemptions));
    answer.failure = asked ? "" : asked.error().message;
    return answer;
  }

  Result<bool> bind(const command::Bind& bind, std::size_t extender) override {
    const auto answer = call(extender, settings_[extender].role.bind,
                             {{"PodName", bind.pod.name},
                              {"PodNamespace", bind.pod.namespace_name},
                              {"PodUID", bind.pod.uid},
                              {"Node", bind.node}});
    BERTH_TRY(unless_ignorable(extender, answer));
    return answer.has_value();
  }

 private:
  Result<Json> call(std::size_t extender, const std::string& verb, const Json& arguments) {
    ApiClient& server = servers_[extender];
    Result<Json> answer = json_of(server.call(
        {.method = "POST", .path = "/" + verb, .body = text_of(arguments), .timeout = settings_[extender].timeout}));
    if (const std::string error = answer ? text_in(member_ignoring_case(*answer, "Error")) : answer.error().message;
        !error.empty()) {
      return fail("the extender {} failed to {}: {}", server.server(), verb, printable(error));
    }
    return answer;
  }

  [[nodiscard]] Result<> unless_ignorable(std::size_t extender, const Result<Json>& answer) const {
    if (!answer && settings_[extender].role.ignorable) {
      spdlog::warn("{}; it is ignorable", answer.error().message);
      return {};
    }
    BERTH_TRY(answer);
    return {};
  }

  Result<> refresh_nodes(const std::set<std::string>& names) {
    const bool has_all = std::ranges::all_of(names, [&](const std::string& name) { return nodes_.contains(name); });
    if (has_all && ApiClient::Clock::now() < nodes_listed_ + node_list_lifetime) {
      return {};
    }
    nodes_.clear();
    std::string position;
    do {
      const auto page = json_of(cluster_.call({.path = "/api/v1/nodes?limit=500&continue=" + url_escape(position)}));
      BERTH_TRY(page);
      for (const Json& node : member_ignoring_case(*page, "items")) {
        nodes_[text_in(member_ignoring_case(member_ignoring_case(node, "metadata"), "name"))] = text_of(node);
      }
      position = text_in(member_ignoring_case(member_ignoring_case(*page, "metadata"), "continue"));
    } while (!position.empty());
    nodes_listed_ = ApiClient::Clock::now();
    return {};
  }

  Result<Json> call_with_nodes(std::size_t extender, const std::string& verb, const Json& pod,
                               const std::set<std::string>& names) {
    if (settings_[extender].has_node_cache) {
      return call(extender, verb, {{"Pod", pod}, {"Nodes", nullptr}, {"NodeNames", names}});
    }
    BERTH_TRY(refresh_nodes(names));
    Json items = Json::array();
    for (const std::string& name : names) {
      if (const std::string* node = find_in(nodes_, name)) {
        items.push_back(Json::parse(*node));
      }
    }
    return call(
        extender, verb,
        {{"Pod", pod}, {"Nodes", {{"metadata", Json::object()}, {"items", std::move(items)}}}, {"NodeNames", nullptr}});
  }

  static void take_verdicts(const Json& answer, std::set<std::string>& remaining, ExtenderResult& extender_result) {
    std::set<std::string> kept;
    for (const Json& name : member_ignoring_case(answer, "NodeNames")) {
      kept.insert(text_in(name));
    }
    for (const Json& node : member_ignoring_case(member_ignoring_case(answer, "Nodes"), "items")) {
      kept.insert(text_in(member_ignoring_case(member_ignoring_case(node, "metadata"), "name")));
    }
    std::erase_if(remaining, [&](const std::string& name) {
      if (kept.contains(name)) {
        return false;
      }
      const Json& unresolvable = member_ignoring_case(answer, "FailedAndUnresolvableNodes");
      const Json& reasons = unresolvable.contains(name) ? unresolvable : member_ignoring_case(answer, "FailedNodes");
      extender_result.nodes[name] = {
          .message = reasons.contains(name) ? text_in(reasons[name]) : "node(s) were filtered out by an extender",
          .resolvable = reasons.contains(name) && !unresolvable.contains(name)};
      return true;
    });
  }

  Result<> ask_about_nodes(const command::CallExtenders& question, const Json& pod, ExtenderResult& extender_result) {
    std::set<std::string> remaining(question.nodes.begin(), question.nodes.end());
    for (const std::string& name : remaining) {
      extender_result.nodes[name] = std::nullopt;
    }
    for (const std::size_t extender : question.extenders) {
      if (const std::string& verb = settings_[extender].role.filter; !verb.empty() && !remaining.empty()) {
        const auto answer = call_with_nodes(extender, verb, pod, remaining);
        BERTH_TRY(unless_ignorable(extender, answer));
        answer ? take_verdicts(*answer, remaining, extender_result) : void();
      }
    }
    for (const std::size_t extender : question.extenders) {
      if (const Extender& role = settings_[extender].role; !role.prioritize.empty() && remaining.size() > 1) {
        take_scores(call_with_nodes(extender, role.prioritize, pod, remaining),
                    extender_result.rankings.emplace_back(ExtenderResult::Ranking{.weight = role.weight}));
      }
    }
    return {};
  }

  /// As in kube-scheduler, a failure to score never holds a pod up.
  static void take_scores(const Result<Json>& answer, ExtenderResult::Ranking& ranking) {
    if (!answer) {
      spdlog::warn("{}", answer.error().message);
      return;
    }
    for (const Json& entry : *answer) {
      const Json& score = member_ignoring_case(entry, "Score");
      ranking.scores[text_in(member_ignoring_case(entry, "Host"))] =
          score.is_number_integer() ? score.get<std::int64_t>() : 0;
    }
  }

  Result<Json> call_with_victims(std::size_t extender, const Json& pod, const VictimsByNode& preemptions) {
    const bool by_uid = settings_[extender].has_node_cache;
    Json by_node = Json::object();
    for (const auto& [node, victims] : preemptions) {
      by_node[node] = {{"Pods", Json::array()}, {"NumPDBViolations", 0}};
      for (const ObjectReference& victim : victims) {
        auto described = by_uid ? Result<Json>(Json{{"UID", victim.uid}}) : json_of(cluster_.call(get_pod(victim)));
        BERTH_TRY(described);
        by_node[node]["Pods"].push_back(std::move(*described));
      }
    }
    return call(extender, settings_[extender].role.preempt,
                {{"Pod", pod}, {by_uid ? "NodeNameToMetaVictims" : "NodeNameToVictims", std::move(by_node)}});
  }

  Result<> ask_about_preemptions(const command::CallExtenders& question, const Json& pod, VictimsByNode& preemptions) {
    for (const std::size_t extender : question.extenders) {
      if (settings_[extender].role.preempt.empty() || preemptions.empty()) {
        continue;
      }
      const auto answer = call_with_victims(extender, pod, preemptions);
      BERTH_TRY(unless_ignorable(extender, answer));
      if (answer) {
        preemptions = victims_in(member_ignoring_case(*answer, "NodeNameToMetaVictims"), preemptions);
      }
    }
    return {};
  }

  /// An extender answers with uids alone. One that it has added itself has no name here.
  static VictimsByNode victims_in(const Json& by_node, const VictimsByNode& proposed) {
    VictimsByNode allowed;
    for (const auto& [node, known] : proposed) {
      for (const Json& victim : by_node.contains(node) ? member_ignoring_case(by_node[node], "Pods") : Json()) {
        const std::string uid = text_in(member_ignoring_case(victim, "UID"));
        const auto found = std::ranges::find(known, uid, &ObjectReference::uid);
        allowed[node].push_back(found != known.end() ? *found : ObjectReference{.uid = uid});
      }
    }
    return allowed;
  }

  ApiClient cluster_;
  std::vector<ExtenderSettings> settings_;
  std::deque<ApiClient> servers_;
  StringMap<std::string> nodes_;  ///< As JSON text, which is far smaller than a tree.
  ApiClient::Clock::time_point nodes_listed_;
};

}  // namespace

Result<std::unique_ptr<ExtenderClient>> ExtenderClient::make(const ClusterAccess& cluster,
                                                             const std::vector<ExtenderSettings>& settings) {
  auto client = std::make_unique<Client>(cluster);
  for (const ExtenderSettings& extender : settings) {
    BERTH_TRY(client->add(extender));
  }
  return client;
}

}  // namespace berth
