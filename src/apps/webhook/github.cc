#include "apps/webhook/github.h"

#include <absl/strings/escaping.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "api/decode/json_parser.h"
#include "api/decode/values.h"
#include "base/text.h"
#include "io/files/byte_stream.h"
#include "io/http/http_client.h"

namespace berth::webhook {
namespace {

constexpr const char* signature_header = "X-Hub-Signature-256";
constexpr std::string_view algorithm = "sha256=";
constexpr std::size_t mac_bytes = 32;

Reply say(int status, const std::string& text) { return {.status = status, .body = text + "\n"}; }

Reply unauthorized() { return say(401, fmt::format("{} is missing or wrong", signature_header)); }

bool is_well_formed(std::string_view signature) {
  return signature.starts_with(algorithm) && signature.size() == algorithm.size() + (2 * mac_bytes);
}

bool is_signed(std::string_view body, std::string_view signature, const std::string& secret) {
  std::array<char, mac_bytes> mac{};
  if (HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
           reinterpret_cast<const unsigned char*>(body.data()), body.size(),
           reinterpret_cast<unsigned char*>(mac.data()), nullptr) == nullptr) {
    return false;
  }
  const std::string expected = std::string(algorithm) + absl::BytesToHexString({mac.data(), mac.size()});
  return signature.size() == expected.size() && CRYPTO_memcmp(signature.data(), expected.data(), expected.size()) == 0;
}

std::string form_payload(std::string_view body) {
  constexpr std::string_view key = "payload=";
  const std::size_t start = body.starts_with(key) ? 0 : body.find("&payload=") + 1;
  if (!body.substr(start).starts_with(key)) {
    return "";
  }
  body.remove_prefix(start + key.size());
  std::string value(body.substr(0, body.find('&')));
  std::ranges::replace(value, '+', ' ');
  return url_unescape(value);
}

Delivery read_push(const api::Field& event) {
  constexpr std::size_t longest_name = 300;
  const api::Field repository = event["repository"];
  const api::Field time = repository["pushed_at"].required();
  const bool deletes = event["deleted"].boolean();
  // For an annotated tag, `after` is the tag's own hash.
  const bool is_tag = event["ref"].text().starts_with("refs/tags/") && event["head_commit"];
  const api::Field head = is_tag ? event["head_commit"]["id"] : event["after"];
  const api::Field commit = deletes ? event["before"] : head;
  Delivery delivery{
      .repository = lower_case(repository["full_name"].required().text()),
      .is_private = repository["private"].required().boolean(),
      .push = {.ref = event["ref"].required().string(),
               .commit = commit.string(),
               .at = time.type() == api::Document::Type::string ? api::decode_time(time)
                                                                : time.integer(0, api::last_time).value_or(0),
               .deletes = deletes}};
  if (!api::is_commit(delivery.push.commit)) {
    commit.fail("expected a whole commit hash");
  }
  if (!delivery.push.ref.starts_with("refs/") || delivery.push.ref.size() > longest_name) {
    event["ref"].fail(fmt::format("expected one such as refs/heads/main, of at most {} bytes", longest_name));
  }
  if (delivery.repository.size() > longest_name || split(delivery.repository, "/").size() != 2) {
    repository["full_name"].fail("expected owner/name");
  }
  return delivery;
}

Reply take_event(std::string_view payload, const std::string& event,
                 const std::function<Result<bool>(const Delivery&)>& keep) {
  api::Document document;
  if (const auto parsed = api::JsonParser().parse(payload, 1, document); !parsed) {
    return say(400, "expected a JSON object, as the body or as a form's payload: " + parsed.error().cause);
  }
  if (event != "push") {
    return event.empty() ? say(400, "X-GitHub-Event is missing")
                         : say(200, event == "ping" ? "pong" : "ignored: only pushes are recorded");
  }
  api::DecodeContext reading{.document = document};
  const Delivery delivery = read_push(reading.object());
  if (reading.error) {
    return say(400, printable(reading.error->to_string()));
  }
  const Result<bool> is_new = keep(delivery);
  if (!is_new) {
    return say(503, is_new.error().message + "; redeliver it");
  }
  return say(200, printable(fmt::format("{}: {} of {} {} {}", *is_new ? "recorded" : "known already", delivery.push.ref,
                                        delivery.repository, delivery.push.deletes ? "was deleted at" : "is at",
                                        delivery.push.commit)));
}

}  // namespace

Result<std::string> read_secret(const std::string& path) {
  const Result<std::string> content = read_file(path);
  BERTH_TRY(content);
  if (trimmed(*content).empty() || content->contains('\0') || content->starts_with("\xEF\xBB\xBF")) {
    return fail("{}: expected the secret alone, as UTF-8 text with no byte order mark", path);
  }
  return std::string(trimmed(*content));
}

Inbox github_inbox(const std::string& secret_file, const std::function<Result<bool>(const Delivery&)>& keep) {
  const auto refusal = [](const IncomingRequest&, const Headers& headers) {
    return is_well_formed(headers(signature_header)) ? std::nullopt : std::optional(unauthorized());
  };
  const auto take = [secret_file, keep](std::string_view body, const Headers& headers) {
    const Result<std::string> secret = read_secret(secret_file);
    if (!secret) {
      spdlog::error("github: {}", secret.error().message);
      return say(503, "the secret cannot be read");
    }
    if (!is_signed(body, headers(signature_header), *secret)) {
      return unauthorized();
    }
    // curl calls any body a form, unless it is told otherwise.
    const bool is_form =
        headers("Content-Type").starts_with("application/x-www-form-urlencoded") && !trimmed(body).starts_with('{');
    const std::string unwrapped = is_form ? form_payload(body) : "";
    Reply reply = take_event(is_form ? unwrapped : body, headers("X-GitHub-Event"), keep);
    spdlog::log(reply.status == 200 ? spdlog::level::info : spdlog::level::err, "github: {}", trimmed(reply.body));
    return reply;
  };
  constexpr std::size_t githubs_own_limit = 25;
  return {.path = "/github", .refusal = refusal, .take = take, .most_mebibytes = githubs_own_limit};
}

}  // namespace berth::webhook
