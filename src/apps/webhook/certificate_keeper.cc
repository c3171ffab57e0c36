#include "apps/webhook/certificate_keeper.h"

#include <absl/strings/escaping.h>

#include "api/decode/answer.h"
#include "base/json_text.h"

namespace berth::webhook {
namespace {

constexpr std::chrono::seconds call_timeout{10};

std::string from_base64(const api::Field& field) {
  std::string text;
  return absl::Base64Unescape(field.string(), &text) ? text : "";
}

}  // namespace

CertificateKeeper::CertificateKeeper(const ClusterAccess& access, std::string namespace_name, std::string secret,
                                     std::string configuration)
    : client_(access),
      namespace_name_(std::move(namespace_name)),
      secret_(std::move(secret)),
      configuration_(std::move(configuration)) {}

Result<Certificates> CertificateKeeper::reconcile() {
  BERTH_TRY(read_or_fill_secret());
  BERTH_TRY(publish_authority("mutatingwebhookconfigurations"));
  BERTH_TRY(publish_authority("validatingwebhookconfigurations"));
  return Certificates{.certificate = current_.certificate, .key = current_.key};
}

// The patch names the version that was read, so of two replicas one fails, and then reads what the other wrote.
Result<> CertificateKeeper::read_or_fill_secret() {
  const std::string path =
      fmt::format("/api/v1/namespaces/{}/secrets/{}", url_escape(namespace_name_), url_escape(secret_));
  const HttpResponse read = client_.call({.path = path, .timeout = call_timeout});
  if (!read.ok()) {
    return fail("cannot read the Secret {}/{}: {}", namespace_name_, secret_, describe_failure(read));
  }
  Answer secret(read.body);
  const api::Field data = secret["data"];
  const bool is_another_secret =
      std::exchange(secret_uid_, secret["metadata"]["uid"].string()) != secret["metadata"]["uid"].text();
  if (!data["tls.crt"].text().empty()) {
    const api::Field authority = data["ca.crt"].text().empty() ? data["tls.crt"] : data["ca.crt"];
    const Certificates found{.authority = from_base64(authority),
                             .certificate = from_base64(data["tls.crt"]),
                             .key = from_base64(data["tls.key"])};
    if (const Result<> usable = check_successor(found, current_); !usable) {
      return fail("in the Secret {}/{}, {}", namespace_name_, secret_, usable.error().message);
    }
    current_ = found;
    return {};
  }
  // One that has been emptied, as by a rollback, gets back the certificate that is in use.
  if (is_another_secret || current_.key.empty()) {
    current_ = make_self_signed(fmt::format("{}.{}.svc", secret_, namespace_name_), std::chrono::days(3650));
    current_.authority = current_.certificate;
  }
  const Json patch{{"metadata", {{"resourceVersion", secret["metadata"]["resourceVersion"].string()}}},
                   {"data",
                    {{"ca.crt", absl::Base64Escape(current_.authority)},
                     {"tls.crt", absl::Base64Escape(current_.certificate)},
                     {"tls.key", absl::Base64Escape(current_.key)}}}};
  const HttpResponse written = client_.call({.method = "PATCH",
                                             .path = path,
                                             .headers = {"Content-Type: application/merge-patch+json"},
                                             .body = text_of(patch),
                                             .timeout = call_timeout});
  return written.ok() ? Result<>()
                      : fail("cannot write the Secret {}/{}: {}", namespace_name_, secret_, describe_failure(written));
}

Result<> CertificateKeeper::publish_authority(std::string_view resource) {
  const std::string path =
      fmt::format("/apis/admissionregistration.k8s.io/v1/{}/{}", resource, url_escape(configuration_));
  HttpResponse response = client_.call({.path = path, .timeout = call_timeout});
  Answer configuration(response.body);
  Json outdated;
  for (const api::Field hook : configuration["webhooks"].items()) {
    if (from_base64(hook["clientConfig"]["caBundle"]) != current_.authority) {
      outdated.push_back(
          {{"name", hook["name"].string()}, {"clientConfig", {{"caBundle", absl::Base64Escape(current_.authority)}}}});
    }
  }
  if (!outdated.empty()) {
    response = client_.call({.method = "PATCH",
                             .path = path,
                             .headers = {"Content-Type: application/strategic-merge-patch+json"},
                             .body = text_of({{"webhooks", outdated}}),
                             .timeout = call_timeout});
  }
  // Deleting a configuration is how an operator turns that hook off in an emergency.
  return response.ok() || response.status == 404
             ? Result<>()
             : fail("cannot set the caBundle of {}/{}: {}", resource, configuration_, describe_failure(response));
}

}  // namespace berth::webhook
