#include "api/decode/template_digest.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <limits>

#include "base/stable_hash.h"
#include "base/text.h"

namespace berth::api {
namespace {

constexpr std::uint64_t kept_bits = 0xffff;

/// The API server fills in these values, or drops them.
bool is_default(std::string_view parent, std::string_view key, std::string_view text) {
  static const absl::flat_hash_map<std::string_view, std::string_view> defaults{
      {"apiVersion", "v1"},
      {"defaultMode", "420"},
      {"divisor", "0"},
      {"dnsPolicy", "ClusterFirst"},
      {"expirationSeconds", "3600"},
      {"failureThreshold", "3"},
      {"hostIPC", "false"},
      {"hostNetwork", "false"},
      {"hostPID", "false"},
      {"hostPort", "0"},
      {"initialDelaySeconds", "0"},
      {"periodSeconds", "10"},
      {"protocol", "TCP"},
      {"readOnly", "false"},
      {"restartPolicy", "Always"},
      {"schedulerName", "default-scheduler"},
      {"scheme", "HTTP"},
      {"stdin", "false"},
      {"stdinOnce", "false"},
      {"successThreshold", "1"},
      {"terminationGracePeriodSeconds", "30"},
      {"terminationMessagePath", "/dev/termination-log"},
      {"terminationMessagePolicy", "File"},
      {"timeoutSeconds", "1"},
      {"tty", "false"},
      {"volumeMode", "Filesystem"},
  };
  const auto usual = defaults.find(key);
  return text.empty() || (usual != defaults.end() && usual->second == text) ||
         (parent == "httpGet" && key == "path" && text == "/");
}

std::string_view default_pull_policy(std::string_view image) {
  const std::string_view last = image.substr(image.rfind('/') + 1);
  const std::string_view tagged = last.substr(0, last.find('@'));
  return tagged.ends_with(":latest") || !last.contains(':') ? "Always" : "IfNotPresent";
}

/// Zero for a value that says no more than its absence would. The order of an object's members does not count.
class TemplateHasher {
 public:
  explicit TemplateHasher(const Document& document) : document_(document) {}

  [[nodiscard]] std::uint64_t hash(Document::Index value, Document::Index parent) const {
    switch (document_.type(value)) {
      case Document::Type::null:
        return 0;
      case Document::Type::object:
        return hash_members(value);
      case Document::Type::array:
        return hash_items(value);
      default:
        return hash_scalar(value, parent);
    }
  }

 private:
  [[nodiscard]] std::string_view text_of(Document::Index object, std::string_view key) const {
    for (Document::Index member = object + 1; member < document_.end(object); member = document_.end(member)) {
      if (document_.key(member) == key) {
        return document_.text(member);
      }
    }
    return {};
  }

  [[nodiscard]] std::uint64_t hash_members(Document::Index object) const {
    std::uint64_t sum = 0;
    for (Document::Index member = object + 1; member < document_.end(object); member = document_.end(member)) {
      std::string_view key = document_.key(member);
      const bool is_alias = key == "serviceAccount";
      if (key == "labels" || key == restart_annotation ||
          (is_alias && !text_of(object, "serviceAccountName").empty())) {
        continue;
      }
      key = is_alias ? "serviceAccountName" : key;
      const std::uint64_t own = hash(member, object);
      sum += own != 0 ? stable_hash(own, key) : 0;
    }
    return sum;
  }

  [[nodiscard]] std::uint64_t hash_items(Document::Index array) const {
    std::uint64_t chain = 0;
    for (Document::Index item = array + 1; item < document_.end(array); item = document_.end(item)) {
      chain = stable_hash(chain + hash(item, array), ",");
    }
    return chain;
  }

  [[nodiscard]] std::uint64_t hash_scalar(Document::Index value, Document::Index parent) const {
    const std::string_view key = document_.key(value);
    const std::string_view text = document_.text(value);
    const std::string_view list = document_.key(parent);
    if (is_default(list, key, text) ||
        (key == "imagePullPolicy" && text == default_pull_policy(text_of(parent, "image"))) ||
        (key == "pullPolicy" && text == default_pull_policy(text_of(parent, "reference")))) {
      return 0;
    }
    if (list == "requests" || list == "limits" || list == "overhead" || key == "sizeLimit" || key == "divisor") {
      if (const Result<Quantity> quantity = Quantity::parse(text)) {
        return stable_hash(0, quantity->to_string(false));
      }
    }
    return stable_hash(0, text);
  }

  const Document& document_;
};

}  // namespace

TemplateDigest decode_template_digest(const Field& workload) {
  return decode_template_digest(workload, workload["spec"]["template"], 0);
}

TemplateDigest decode_template_digest(const Field& object, const Field& whole, std::size_t position) {
  if (const Field kept = object["metadata"]["annotations"][digest_annotation]) {
    const std::vector<std::string> all = split(kept.text(), ",");
    std::uint64_t value = 0;
    const bool is_known = position < all.size() && absl::SimpleHexAtoi(all[position], &value);
    return {.value = value, .known_bits = is_known ? kept_bits : 0};
  }
  if (!whole) {
    return {};
  }
  return {.value = stable_hash(TemplateHasher(whole.document()).hash(whole.index(), whole.index()), "template"),
          .known_bits = std::numeric_limits<std::uint64_t>::max()};
}

std::string shortened(TemplateDigest digest) {
  return digest.known_bits != 0 ? fmt::format("{:04x}", digest.value & kept_bits) : "";
}

}  // namespace berth::api
