#include "kube/lease_lock.h"

#include "kube/answer.h"
#include "kube/json_text.h"

namespace berth {

std::string LeaseLock::collection() const {
  return fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases", url_escape(terms_.namespace_name));
}

void LeaseLock::observe(std::string body) {
  Answer lease(body);
  Record record{.body = std::move(body),
                .holder = lease["spec"]["holderIdentity"].string(),
                .renewed = lease["spec"]["renewTime"].string(),
                .duration = std::chrono::seconds(lease["spec"]["leaseDurationSeconds"].int32().value_or(0))};
  if (record.holder != record_.holder || record.renewed != record_.renewed) {
    changed_ = ApiClient::Clock::now();
  }
  record_ = std::move(record);
}

// The body carries the resourceVersion that was read, so of two writers only one gets through.
HttpResponse LeaseLock::write(const std::string& holder, std::chrono::seconds duration,
                              std::chrono::milliseconds timeout) {
  Json lease = Json::parse(record_.body, nullptr, false);
  const bool exists = lease.is_object() && lease.value("spec", Json::object()).is_object();
  if (!exists) {
    lease = {{"apiVersion", "coordination.k8s.io/v1"}, {"kind", "Lease"}, {"metadata", {{"name", terms_.name}}}};
  }
  Json& spec = lease["spec"];
  spec["renewTime"] = micro_timestamp();
  if (holder != record_.holder || !exists) {
    const std::int64_t transitions =
        spec["leaseTransitions"].is_number() ? spec["leaseTransitions"].get<std::int64_t>() : 0;
    spec["acquireTime"] = spec["renewTime"];
    spec["leaseTransitions"] = transitions + (exists && !holder.empty() ? 1 : 0);
  }
  spec["holderIdentity"] = holder;
  spec["leaseDurationSeconds"] = duration.count();
  HttpResponse response = client_.call({.method = exists ? "PUT" : "POST",
                                        .path = exists ? collection() + "/" + url_escape(terms_.name) : collection(),
                                        .body = text_of(lease),
                                        .timeout = timeout});
  if (response.ok()) {
    observe(response.body);
  } else {
    record_.body.clear();
  }
  return response;
}

Result<bool> LeaseLock::try_hold(std::chrono::milliseconds timeout) {
  if (record_.holder != terms_.identity || record_.body.empty()) {
    HttpResponse response = client_.call({.path = collection() + "/" + url_escape(terms_.name), .timeout = timeout});
    if (!response.ok() && response.status != 404) {
      return fail("{}", describe_failure(response));
    }
    observe(response.ok() ? std::move(response.body) : "");
  }
  if (!record_.holder.empty() && record_.holder != terms_.identity &&
      ApiClient::Clock::now() < changed_ + record_.duration) {
    return false;
  }
  const HttpResponse response = write(terms_.identity, terms_.duration, timeout);
  if (!response.ok()) {
    return fail("{}", describe_failure(response));
  }
  return true;
}

Result<> LeaseLock::release(std::chrono::milliseconds timeout) {
  if (record_.holder != terms_.identity || record_.body.empty()) {
    return {};
  }
  const HttpResponse response = write("", std::chrono::seconds(1), timeout);
  return response.ok() ? Result<>() : fail("{}", describe_failure(response));
}

}  // namespace berth
