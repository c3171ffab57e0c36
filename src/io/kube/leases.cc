#include "io/kube/leases.h"

#include "base/json_text.h"

namespace berth {
namespace {

using Texts = std::map<std::string, std::string>;

Lease lease_of(const Json& json) {
  const Json meta = json.value("metadata", Json::object());
  const Json spec = json.value("spec", Json::object());
  return {.name = meta.value("name", ""),
          .holder = spec.value("holderIdentity", ""),
          .duration = std::chrono::seconds(spec.value("leaseDurationSeconds", 0)),
          .labels = meta.value("labels", Texts()),
          .annotations = meta.value("annotations", Texts()),
          .version = meta.at("resourceVersion"),
          .renewed = spec.value("renewTime", ""),
          .body = text_of(json)};
}

template <typename Read>
auto read_answer(const HttpResponse& response, const Read& read) -> Result<decltype(read(Json()))> {
  if (!response.ok()) {
    return fail("{}", describe_failure(response));
  }
  try {
    return read(Json::parse(response.body));
  } catch (const Json::exception&) {
    return fail("the answer is not a Lease");
  }
}

Json json_of(const Lease& lease) {
  const bool exists = !lease.version.empty();
  Json json = exists ? Json::parse(lease.body) : Json::object();
  json["apiVersion"] = "coordination.k8s.io/v1";
  json["kind"] = "Lease";
  json["metadata"].update({{"name", lease.name}, {"labels", lease.labels}, {"annotations", lease.annotations}});
  const Json before = json.value("spec", Json::object());
  Json& spec = json["spec"];
  spec["renewTime"] = micro_timestamp();
  if (!exists || lease.holder != before.value("holderIdentity", "")) {
    spec["acquireTime"] = spec["renewTime"];
    spec["leaseTransitions"] =
        before.value("leaseTransitions", std::int64_t{0}) + (exists && !lease.holder.empty() ? 1 : 0);
  }
  spec["holderIdentity"] = lease.holder;
  spec["leaseDurationSeconds"] = lease.duration.count();
  return json;
}

}  // namespace

ApiLeases::ApiLeases(const ClusterAccess& access, const std::string& namespace_name, std::chrono::milliseconds timeout)
    : client_(access),
      collection_(fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases", url_escape(namespace_name))),
      timeout_(timeout) {}

Result<std::optional<Lease>> ApiLeases::get(const std::string& name) {
  const HttpResponse response = client_.call({.path = path_of(name), .timeout = timeout_});
  if (response.status == 404) {
    return std::nullopt;
  }
  return read_answer(response, [](const Json& json) { return std::optional(lease_of(json)); });
}

Result<std::vector<Lease>> ApiLeases::list(const std::string& label, const std::string& value) {
  const std::string path = fmt::format("{}?labelSelector={}", collection_, url_escape(label + "=" + value));
  return read_answer(client_.call({.path = path, .timeout = timeout_, .is_bulky = true}), [](const Json& json) {
    std::vector<Lease> leases;
    std::ranges::transform(json.at("items"), std::back_inserter(leases), lease_of);
    return leases;
  });
}

// The body carries the resourceVersion that was read, so of two writers only one gets through.
Result<Lease> ApiLeases::put(const Lease& lease) {
  const bool exists = !lease.version.empty();
  return read_answer(client_.call({.method = exists ? "PUT" : "POST",
                                   .path = exists ? path_of(lease.name) : collection_,
                                   .body = text_of(json_of(lease)),
                                   .timeout = timeout_}),
                     lease_of);
}

Result<> ApiLeases::remove(const Lease& lease) {
  const Json options{
      {"apiVersion", "v1"}, {"kind", "DeleteOptions"}, {"preconditions", {{"resourceVersion", lease.version}}}};
  const HttpResponse response =
      client_.call({.method = "DELETE", .path = path_of(lease.name), .body = text_of(options), .timeout = timeout_});
  return response.ok() || response.status == 404 ? Result<>() : fail("{}", describe_failure(response));
}

}  // namespace berth
