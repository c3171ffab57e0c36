#include "plugins/dynamic_resources/claim_requests.h"

#include <algorithm>
#include <map>

#include "api/decode/answer.h"
#include "api/pod_json.h"
#include "base/json_text.h"
#include "plugins/dynamic_resources/decode.h"
#include "resource_claim.pb.h"

namespace berth {
namespace {

using Action = ClaimChange::Action;
using Next = std::optional<ClaimWrite>;

constexpr const char* finalizer = "resource.kubernetes.io/delete-protection";

/// Null where there is none. Unlike operator[], it takes JSON of any shape.
const Json& member(const Json& object, const char* key) {
  static const Json none;
  return object.contains(key) ? object[key] : none;
}

std::string text_in(const Json& object, const char* key) {
  return member(object, key).is_string() ? object[key].get<std::string>() : "";
}

/// The options of all requests, by their full names.
std::map<std::string, Json> options_in(const Json& devices) {
  std::map<std::string, Json> options;
  for (const Json& request : member(devices, "requests")) {
    options[text_in(request, "name")] = request.contains("exactly") ? request["exactly"] : request;  // As in v1beta1.
    for (const Json& option : member(request, "firstAvailable")) {
      options[text_in(request, "name") + "/" + text_in(option, "name")] = option;
    }
  }
  return options;
}

/// The options that were chosen, each with the name of its class.
std::vector<api::DeviceOption> chosen_options(const Json& devices, const api::Allocation& allocation) {
  std::map<std::string, Json> options = options_in(devices);
  std::vector<api::DeviceOption> chosen;
  for (const api::AllocatedDevice& one : allocation.devices) {
    if (chosen.empty() || chosen.back().name != one.request) {
      chosen.push_back({.name = one.request, .class_name = text_in(options[one.request], "deviceClassName")});
    }
  }
  return chosen;
}

/// A driver finds its parameters here, the classes' first.
Json configuration_for(const Json& devices, const api::Allocation& allocation,
                       const std::vector<std::string>& classes) {
  const std::vector<api::DeviceOption> chosen = chosen_options(devices, allocation);
  Json all = Json::array();
  for (const std::string& text : classes) {
    const Json device_class = Json::parse(text, nullptr, false);
    std::vector<std::string> requests;
    for (const api::DeviceOption& option : chosen) {
      requests.insert(requests.end(), option.class_name == text_in(member(device_class, "metadata"), "name") ? 1 : 0,
                      option.name);
    }
    for (const Json& entry : requests.empty() ? Json() : member(member(device_class, "spec"), "config")) {
      all.push_back({{"source", "FromClass"}, {"requests", requests}, {"opaque", member(entry, "opaque")}});
    }
  }
  for (const Json& entry : member(devices, "config")) {
    const auto requests = entry.value("requests", std::vector<std::string>());
    if (requests.empty() ||
        std::ranges::any_of(chosen, [&](const api::DeviceOption& one) { return one.is_among(requests); })) {
      all.emplace_back(entry)["source"] = "FromClaim";
    }
  }
  return all;
}

Json encode(const api::AllocatedDevice& one, const Json& option) {
  Json result{{"request", one.request}, {"driver", one.driver}, {"pool", one.pool}, {"device", one.device}};
  if (one.is_admin) {
    result["adminAccess"] = true;
  }
  if (option.contains("tolerations")) {  // The controller that evicts for device taints reads them here.
    result["tolerations"] = option["tolerations"];
  }
  if (!one.share_id.empty()) {
    result["shareID"] = one.share_id;
  }
  for (const auto& [name, amount] : one.consumed) {
    result["consumedCapacity"][name] = amount.to_string(true);
  }
  if (!one.binding_conditions.success.empty()) {
    result["bindingConditions"] = one.binding_conditions.success;
    result["bindingFailureConditions"] = one.binding_conditions.failure;
  }
  return result;
}

Json encode(const ClaimChange& change, const Json& devices, const std::vector<std::string>& classes) {
  const api::Allocation& allocation = change.allocation;
  std::map<std::string, Json> options = options_in(devices);
  Json results = Json::array();
  for (const api::AllocatedDevice& one : allocation.devices) {
    results.push_back(encode(one, options[one.request]));
  }
  Json encoded{
      {"devices", {{"results", std::move(results)}, {"config", configuration_for(devices, allocation, classes)}}}};
  if (change.is_timed) {
    encoded["allocationTimestamp"] = timestamp();
  }
  for (const api::NodeTerm& term : allocation.node_terms) {
    encoded["nodeSelector"]["nodeSelectorTerms"].push_back(Json(encode_node_term(term)));
  }
  return encoded;
}

ClaimWrite put_status(const ClaimChange& change, const Json& claim) {
  return {.request = {.method = "PUT", .path = get_claim(change).path + "/status", .body = text_of(claim)}};
}

/// Of the pod as a consumer, or else of the finalizer.
ClaimWrite addition_of(const ClaimChange& change, const std::string& version, bool is_consumer) {
  ClaimWrite write{.request = {.method = "PUT",
                               .path = get_claim(change).path + (is_consumer ? "/status" : ""),
                               .headers = {"Content-Type: application/vnd.kubernetes.protobuf"}}};
  proto::ResourceClaim claim;
  claim.mutable_metadata()->set_resource_version(version);
  if (is_consumer) {
    proto::ResourceClaim::Consumer& consumer = *claim.mutable_status()->add_reserved_for();
    consumer.set_resource("pods");
    consumer.set_name(change.pod.name);
    consumer.set_uid(change.pod.uid);
  } else {
    claim.mutable_metadata()->add_finalizers(finalizer);
  }
  write.addition = claim.SerializeAsString();
  return write;
}

Result<Next> next_to_reserve(const ClaimChange& change, Json& claim, Answer& read,
                             const std::vector<std::string>& classes) {
  const std::optional<api::Allocation> present = api::decode_allocation(read["status"]["allocation"]);
  if (present && present->devices != change.allocation.devices) {
    return fail("the claim {} has been given other devices in the meantime", change.claim.key());
  }
  Json& consumers = claim["status"]["reservedFor"];
  if (std::ranges::any_of(consumers, [&](const Json& one) { return member(one, "uid") == change.pod.uid; })) {
    return std::nullopt;
  }
  if (read["metadata"]["deletionTimestamp"]) {
    return fail("the claim {} is being deleted", change.claim.key());
  }
  if (present || std::ranges::count(read["metadata"]["finalizers"].strings(), finalizer) == 0) {
    return addition_of(change, read["metadata"]["resourceVersion"].string(), present.has_value());
  }
  consumers.push_back({{"resource", "pods"}, {"name", change.pod.name}, {"uid", change.pod.uid}});
  claim["status"]["allocation"] = encode(change, member(member(claim, "spec"), "devices"), classes);
  return put_status(change, claim);
}

Next next_to_release(const ClaimChange& change, Json& claim) {
  Json others = Json::array();
  const Json& consumers = claim["status"]["reservedFor"];
  std::ranges::copy_if(consumers, std::back_inserter(others),
                       [&](const Json& one) { return member(one, "uid") != change.pod.uid; });
  if (change.action == Action::unreserve ? others.size() == consumers.size()
                                         : !others.empty() || !claim["status"].contains("allocation")) {
    return std::nullopt;
  }
  if (change.action == Action::free) {
    claim["status"] = Json::object();
  }
  claim["status"]["reservedFor"] = std::move(others);
  return put_status(change, claim);
}

Next next_to_remove(const ClaimChange& change, Json& claim) {
  Json& metadata = claim["metadata"];
  std::vector<std::string> finalizers = metadata.value("finalizers", std::vector<std::string>());
  if (std::erase(finalizers, finalizer) > 0) {
    metadata["finalizers"] = finalizers;
    return ClaimWrite{.request = {.method = "PUT", .path = get_claim(change).path, .body = text_of(claim)}};
  }
  if (metadata.contains("deletionTimestamp")) {
    return std::nullopt;
  }
  const Json options{{"apiVersion", "v1"}, {"kind", "DeleteOptions"}, {"preconditions", {{"uid", metadata["uid"]}}}};
  return ClaimWrite{.request = {.method = "DELETE", .path = get_claim(change).path, .body = text_of(options)}};
}

bool is_the_one(const ClaimChange& change, Answer& claim) {
  const api::Field metadata = claim["metadata"];
  const auto owners = metadata["ownerReferences"].list([](const api::Field& owner) { return owner["uid"].string(); });
  return change.claim.uid.empty() ? std::ranges::count(owners, change.pod.uid) > 0
                                  : metadata["uid"].text() == change.claim.uid;
}

std::string claims_path(const ClaimChange& change) {
  return fmt::format("/apis/{}/namespaces/{}/resourceclaims", change.api_version,
                     url_escape(change.claim.namespace_name));
}

}  // namespace

HttpRequest get_claim(const ClaimChange& change) {
  return {.path = claims_path(change) + "/" + url_escape(change.claim.name)};
}

HttpRequest get_claim_as_protobuf(const ClaimChange& change) {
  return {.path = get_claim(change).path, .headers = {"Accept: application/vnd.kubernetes.protobuf"}};
}

HttpRequest create_claim(const ClaimChange& change) {
  Json requests = Json::array();
  for (const std::vector<api::DeviceOption>& options : change.to_create->requests) {
    const api::DeviceOption& only = options.front();
    requests.push_back(
        {{"name", only.name}, {"exactly", {{"deviceClassName", only.class_name}, {"count", only.count}}}});
  }
  const Json owner{
      {"apiVersion", "v1"}, {"kind", "Pod"}, {"name", change.pod.name}, {"uid", change.pod.uid}, {"controller", true}};
  Json claim{{"apiVersion", change.api_version}, {"kind", api::ResourceClaim::kind}};
  claim["metadata"] = {
      {"name", change.claim.name}, {"ownerReferences", Json::array({owner})}, {"finalizers", Json::array({finalizer})}};
  claim["metadata"]["annotations"][std::string(api::extended_claim_annotation)] = "true";
  claim["spec"]["devices"]["requests"] = std::move(requests);
  return {.method = "POST", .path = claims_path(change), .body = text_of(claim)};
}

// One message after another reads as the two merged. Of the envelope's two bodies, the later stands.
std::string with_addition(std::string_view protobuf, const std::string& addition) {
  constexpr std::string_view magic("k8s\0", 4);
  proto::Envelope envelope;
  if (!protobuf.starts_with(magic) || !envelope.ParseFromString(std::string(protobuf.substr(magic.size()))) ||
      !envelope.has_raw()) {
    return "";
  }
  envelope.mutable_raw()->append(addition);
  return std::string(magic) + envelope.SerializeAsString();
}

HttpRequest get_device_class(const ClaimChange& change, const std::string& name) {
  return {.path = fmt::format("/apis/{}/deviceclasses/{}", change.api_version, url_escape(name))};
}

Result<Next> next_write(const ClaimChange& change, const std::string& claim, const std::vector<std::string>& classes) {
  Answer read(claim);
  if (!is_the_one(change, read)) {
    return fail("the claim {} has been replaced", change.claim.key());
  }
  try {
    Json parsed = Json::parse(claim);
    if (change.action == Action::remove) {
      return next_to_remove(change, parsed);
    }
    return change.action == Action::reserve ? next_to_reserve(change, parsed, read, classes)
                                            : next_to_release(change, parsed);
  } catch (const Json::exception&) {
    return fail("the claim {} is malformed", change.claim.key());
  }
}

}  // namespace berth
