#include "apps/webhook/reviewer.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "api/decode/answer.h"
#include "api/decode/values.h"
#include "api/pod_json.h"
#include "apps/webhook/ledger.h"
#include "base/json_text.h"
#include "base/text.h"
#include "io/kube/requests/pod_requests.h"
#include "plugins/registry.h"
#include "sim/admission/merge_placement.h"
#include "sim/admission/provenance.h"

namespace berth::webhook {
namespace {

using Manifest = nlohmann::ordered_json;

/// A controller shows nobody the warnings that it gets.
constexpr const char* warnings_annotation = "berth.dev/admission-warnings";

/// It replaces whole fields, each made from the one in the request.
Json patch_for(std::string_view review, const api::Pod& before, const PolicyResult& policy_result) {
  const Json whole = Json::parse(review, nullptr, false);
  Manifest old = Manifest::object();
  for (const char* path : {"/metadata/annotations", "/spec/affinity", "/spec/tolerations"}) {
    if (const Json::json_pointer place(fmt::format("/request/object{}", path)); whole.contains(place)) {
      old[Manifest::json_pointer(path)] = whole[place];
    }
  }
  Manifest changed = old;
  write_changes(before, policy_result.pod, changed);
  if (!policy_result.warnings.empty()) {
    changed["metadata"]["annotations"][warnings_annotation] =
        fmt::format("{:.2000}", fmt::to_string(fmt::join(policy_result.warnings, "; ")));
  }
  Json patch = Json::array();
  for (const char* part : {"metadata", "spec"}) {
    for (const auto& [key, value] : changed[part].items()) {
      if (old[part][key] != value) {
        patch.push_back({{"op", "add"}, {"path", fmt::format("/{}/{}", part, key)}, {"value", value}});
      }
    }
  }
  return patch;
}

/// Not its spread and its pod affinity, which the API server rewrites between the two phases.
bool has_same_place(const api::Pod& one, const api::Pod& other) {
  const auto place = [](const api::Pod& pod) {
    return std::tie(*pod.meta.labels, *pod.spec->node_rules, *pod.spec->tolerations, *pod.spec->handling,
                    *pod.spec->directives);
  };
  return place(one) == place(other);
}

/// They take nothing from a node, so no decoder reads them, but a policy has a say in what they run.
api::Pod with_ephemeral_containers(api::Pod pod, const api::Field& manifest) {
  for (const api::Field extra : manifest["spec"]["ephemeralContainers"].items()) {
    revise(pod.spec, [&](api::PodSpec& spec) {
      revise(spec.containers, [&](api::Containers& all) {
        all.list.push_back({.role = api::ContainerRole::init, .image = extra["image"].string()});
      });
    });
  }
  return pod;
}

}  // namespace

struct Reviewer::AdmissionResponse {
  Json patch = Json::array();
  std::vector<std::string> warnings;
};

struct Reviewer::Request {
  std::string_view body;
  const api::Document& document;
  api::Field field;
  api::Pool pool;

  [[nodiscard]] std::string namespace_name() const { return field["namespace"].string(); }

  Result<api::Object> decode(std::string_view member, const api::Kind& kind, api::FieldValidation validation) {
    if (!field[member]) {
      return fail("the review has no {}", member);
    }
    api::DecodeContext reading{.document = document, .root = field[member].index(), .validation = validation};
    api::Object object = api::decode(reading.object(), kind, namespace_name(), pool);
    return reading.error ? fail("{}", reading.error->to_string()) : Result<api::Object>(std::move(object));
  }

  Result<api::Pod> pod(std::string_view member) {
    const Result<api::Object> object = decode(member, *api::core_kinds().find("Pod"), api::FieldValidation::stored);
    BERTH_TRY(object);
    return with_ephemeral_containers(std::get<api::Pod>(*object), field[member]);
  }
};

Result<> Reviewer::consult(const api::Pod* pod, const std::string& node,
                           const std::function<Result<>(const PolicyCache&)>& check) {
  std::set<std::string> unrecorded;
  bool lacks_node = false;
  cache_.consult([&](const PolicyCache& cache) {
    unrecorded = pod != nullptr ? trace(*pod, cache).unrecorded : std::set<std::string>();
    lacks_node = !node.empty() && !cache.nodes.contains(node);
  });
  PolicyInformer::Fresh fresh;
  for (const std::string& repository : unrecorded) {
    const auto stored = cache_.fetch("Repository", object_name(repository));
    BERTH_TRY(stored);
    if (const std::optional<api::Object>& object = *stored) {
      fresh.repositories.push_back(*api::get_custom<api::Repository>(*object));
    }
  }
  const auto stored = lacks_node ? cache_.fetch("Node", node) : std::nullopt;
  BERTH_TRY(stored);
  if (const std::optional<api::Object>& object = *stored) {
    fresh.node = std::get<api::Node>(*object);
  }
  Result<> outcome;
  cache_.consult([&](const PolicyCache& cache) { outcome = check(cache); }, fresh);
  return outcome;
}

Result<> Reviewer::refuse_if_concerned(const Request& request, const Error& unreadable) {
  bool is_concerned = false;
  cache_.consult([&](const PolicyCache& cache) {
    const api::SchedulingPolicies& policies = cache.trust_store.policies;
    is_concerned = (api::has_rules(policies) && !api::is_exempt(policies, request.namespace_name())) ||
                   guard_.guards(request.namespace_name(), cache);
  });
  return is_concerned || !request.field["object"] ? std::unexpected(unreadable) : Result<>();
}

Result<Reviewer::AdmissionResponse> Reviewer::admit(Request& request, Phase phase) {
  const Result<api::Pod> pod = request.pod("object");
  if (!pod) {
    BERTH_TRY(refuse_if_concerned(request, pod.error()));
    return {};
  }
  // A kubelet's static pod runs whatever is said here. Refusing its mirror would only hide it.
  if (!pod->node_name.empty() && request.field["userInfo"]["username"].text() == "system:node:" + pod->node_name) {
    return {};
  }
  Result<PolicyResult> policy_result;
  const auto check = [&](const PolicyCache& cache) {
    policy_result = apply_policy(*pod, cache);
    if (!policy_result || !guard_.guards(request.namespace_name(), cache)) {
      return Result<>();
    }
    const Images images = images_of(request.field["object"]);
    if (phase == Phase::mutating) {
      return steer(*policy_result, images, cache);
    }
    return pod->node_name.empty() ? Result<>() : guard_.check_arrival(images, pod->node_name, cache);
  };
  BERTH_TRY(consult(&*pod, pod->node_name, check));
  BERTH_TRY(policy_result);
  // Of all that a policy changes, only these are written anew from what berth has read.
  if (const std::vector<std::string>& unknown = pod->spec->handling->unsupported_needs;
      !unknown.empty() && !pod->spec->spread->empty() && policy_result->pod.spec->spread != pod->spec->spread) {
    return fail("its policy changes its spread constraints, and berth does not know {}", unknown.front());
  }
  if (phase == Phase::mutating) {
    return policy_result->pod == *pod && policy_result->warnings.empty()
               ? AdmissionResponse()
               : AdmissionResponse{.patch = patch_for(request.body, *pod, *policy_result),
                                   .warnings = policy_result->warnings};
  }
  if (!has_same_place(*pod, policy_result->pod)) {
    return fail("it lacks what its policy gives it; the policy has just changed, or another webhook has undone it");
  }
  return {};
}

// berth's own profiles need no affinity, and without one a later grade can still lift the pod. A DaemonSet's pod has
// no other node to go to.
Result<> Reviewer::steer(PolicyResult& policy_result, const Images& images, const PolicyCache& cache) {
  const api::Pod& pod = policy_result.pod;
  if (scheduler_names_.empty() || std::ranges::count(scheduler_names_, pod.spec->handling->scheduler_name) > 0 ||
      !pod.node_name.empty() || pod.meta.owner->ties_to_node()) {
    return {};
  }
  const api::Placement below{.node_rules = {.required = guard_.terms_to_stay_below(images, cache)}};
  return merge_placements(std::array{&below}, policy_result.pod, policy_result.warnings);
}

Result<> Reviewer::check_update(Request& request) {
  const Result<api::Pod> before = request.pod("oldObject");
  const Result<api::Pod> after = request.pod("object");
  if (!before || !after) {
    return refuse_if_concerned(request, after ? before.error() : after.error());
  }
  const Images old_images = images_of(request.field["oldObject"]);
  const Images new_images = images_of(request.field["object"]);
  const bool changes_images = old_images != new_images;
  const auto check = [&](const PolicyCache& cache) -> Result<> {
    BERTH_TRY(check_change(*before, *after, cache));
    return changes_images && guard_.guards(request.namespace_name(), cache)
               ? guard_.check_change(old_images, new_images, after->node_name, cache)
               : Result<>();
  };
  return changes_images ? consult(&*after, after->node_name, check) : consult(nullptr, "", check);
}

Result<> Reviewer::check_binding(Request& request) {
  const api::Field binding = request.field["object"];
  const ObjectReference name{.namespace_name = request.namespace_name(), .name = binding["metadata"]["name"].string()};
  const BindingRequest assignment{.node = binding["target"]["name"].string(),
                                  .labels = api::decode_labels(binding["metadata"]["labels"])};
  bool needs_pod = false;
  cache_.consult([&](const PolicyCache& cache) {
    needs_pod = guard_.guards(name.namespace_name, cache) || may_refuse(assignment, name.namespace_name, cache);
  });
  if (!needs_pod) {
    return {};
  }
  // A Binding does not say what its pod runs.
  const HttpResponse response = cache_.call(get_pod(name));
  Answer answer(response.body);
  const api::Object stored =
      api::decode(answer.root(), *api::core_kinds().find("Pod"), name.namespace_name, request.pool);
  if (!response.ok() || !answer.is_sound()) {
    return fail("cannot read the pod: {}", response.ok() ? "it is malformed" : describe_failure(response));
  }
  const api::Pod pod = with_ephemeral_containers(std::get<api::Pod>(stored), answer.root());
  return consult(&pod, assignment.node, [&](const PolicyCache& cache) -> Result<> {
    BERTH_TRY(check_assignment(pod, assignment, cache));
    return guard_.guards(name.namespace_name, cache)
               ? guard_.check_arrival(images_of(answer.root()), assignment.node, cache)
               : Result<>();
  });
}

Result<Reviewer::AdmissionResponse> Reviewer::decide(Request& request, Phase phase) {
  const std::string_view kind = request.field["kind"]["kind"].text();
  const std::string_view operation = request.field["operation"].text();
  if (kind == "Pod" && operation == "CREATE") {
    return admit(request, phase);
  }
  if (phase == Phase::mutating || (operation != "CREATE" && operation != "UPDATE")) {
    return {};
  }
  if (kind == "Pod" || kind == "Binding") {
    BERTH_TRY(kind == "Pod" ? check_update(request) : check_binding(request));
  } else if (kind == "SchedulingPolicy" || kind == "ImageTrust") {
    const Result<api::Object> object =
        request.decode("object", *plugins::registry().kinds().find(kind), api::FieldValidation::applied);
    BERTH_TRY(object);
    const auto* policy = api::get_custom<api::SchedulingPolicy>(*object);
    BERTH_TRY(policy != nullptr ? check_policy(*policy) : Result<>());
  }
  return {};
}

Reply Reviewer::review(std::string_view body, Phase phase) {
  api::Document document;
  if (const auto parsed = api::JsonParser().parse(body, 1, document); !parsed) {
    return {.status = 400, .body = fmt::format("expected an AdmissionReview: {}\n", parsed.error().cause)};
  }
  api::DecodeContext reading{.document = document};
  Request request{.body = body, .document = document, .field = reading.object()["request"]};
  Json response{{"uid", request.field["uid"].required().text()}};
  if (reading.error) {
    return {.status = 400, .body = fmt::format("expected an AdmissionReview: {}\n", reading.error->to_string())};
  }
  const Result<AdmissionResponse> consent =
      cache_.is_ready() ? decide(request, phase) : fail("the policies have not been read yet");
  const api::Field metadata = request.field["object"]["metadata"];
  const std::string subject =
      fmt::format("{:.64} {:.63}/{:.253}", request.field["kind"]["kind"].text(), request.namespace_name(),
                  (metadata["name"] ? metadata["name"] : metadata["generateName"]).text());
  response["allowed"] = consent.has_value();
  if (!consent) {
    spdlog::warn("refused {}: {}", printable(subject), printable(consent.error().message));
    response["status"] = {{"code", 403}, {"reason", "Forbidden"}, {"message", consent.error().message}};
    on_verdict_("refused");
  } else {
    for (const std::string& warning : consent->warnings) {
      spdlog::warn("{}: {}", printable(subject), printable(warning));
      response["warnings"].push_back(printable(warning));
    }
    if (!consent->patch.empty()) {
      response["patchType"] = "JSONPatch";
      response["patch"] = absl::Base64Escape(text_of(consent->patch));
    }
    on_verdict_(consent->patch.empty() ? "allowed" : "changed");
  }
  return {.body = text_of({{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", response}}),
          .content_type = "application/json"};
}

}  // namespace berth::webhook
