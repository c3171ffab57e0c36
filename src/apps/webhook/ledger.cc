#include "apps/webhook/ledger.h"

#include <algorithm>

#include "api/decode/values.h"
#include "apps/webhook/policy_informer.h"
#include "base/json_text.h"
#include "base/stable_hash.h"
#include "base/text.h"

namespace berth::webhook {
namespace {

using api::Push;

/// Times are in whole seconds. Within one, only the commit that a deletion names is known to have come before it.
bool supersedes(const Push& later, const Push& earlier) {
  if (later.ref != earlier.ref || later.at < earlier.at) {
    return false;
  }
  if (later.commit == earlier.commit) {
    return later.deletes || (!earlier.deletes && later.at > earlier.at);
  }
  return later.deletes && later.at > earlier.at;
}

/// `pushes` has the newest first, and keeps that order.
void trim(std::vector<Push>& pushes, const std::vector<std::string>& bound_refs) {
  std::vector<std::size_t> counts(bound_refs.size() + 1);
  while (pushes.size() > most_pushes) {
    std::ranges::fill(counts, 0);
    std::pair<std::size_t, std::size_t> worst;
    auto victim = pushes.begin();
    for (auto push = pushes.begin(); push != pushes.end(); ++push) {
      const auto names = [&](const std::string& pattern) { return matches_pattern(pattern, push->ref); };
      const auto group = static_cast<std::size_t>(std::ranges::find_if(bound_refs, names) - bound_refs.begin());
      if (const std::pair rank(++counts[group], group); rank > worst) {
        worst = rank;
        victim = push;
      }
    }
    pushes.erase(victim);
  }
}

HttpRequest write(const api::Repository& repository) {
  Json pushes = Json::array();
  for (const Push& push : repository.pushes) {
    pushes.push_back({{"ref", push.ref}, {"commit", push.commit}, {"at", api::format_time(push.at)}});
    if (push.deletes) {
      pushes.back()["deleted"] = true;
    }
  }
  const bool is_new = repository.version.empty();
  const Json object{{"apiVersion", "berth.dev/v1alpha1"},
                    {"kind", "Repository"},
                    {"metadata", {{"name", repository.meta.name}, {"resourceVersion", repository.version}}},
                    {"spec", {{"name", repository.full_name}, {"private", repository.is_private}, {"pushes", pushes}}}};
  return {.method = is_new ? "POST" : "PATCH",
          .path = "/apis/berth.dev/v1alpha1/repositories" + (is_new ? "" : "/" + repository.meta.name),
          .headers = {is_new ? "Content-Type: application/json" : "Content-Type: application/merge-patch+json"},
          .body = text_of(object)};
}

}  // namespace

std::string object_name(const std::string& repository) {
  const std::vector<std::string> parts = split(repository, "/");
  const auto is_plain = [](const std::string& part) {
    return api::is_label_value(part) && !part.empty() && part.find_first_of("._") == std::string::npos;
  };
  if (parts.size() == 2 && std::ranges::all_of(parts, is_plain)) {
    return parts.front() + "." + parts.back();
  }
  std::string letters = repository;
  std::erase_if(letters, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return fmt::format("{:.100}{:016x}", letters, stable_hash(0, repository));
}

void enter(const Delivery& delivery, const api::SchedulingPolicies& policies, api::Repository& repository) {
  std::vector<Push>& pushes = repository.pushes;
  const Push& push = delivery.push;
  const api::Time newest = pushes.empty() ? -api::last_time : std::ranges::max(pushes, {}, &Push::at).at;
  if (push.at >= newest) {
    repository.is_private = delivery.is_private || (push.at == newest && repository.is_private);
  }
  if (std::ranges::any_of(pushes, [&](const Push& known) { return known == push || supersedes(known, push); })) {
    return;
  }
  std::erase_if(pushes, [&](const Push& known) { return supersedes(push, known); });
  pushes.push_back(push);
  std::ranges::sort(pushes, std::greater(), [](const Push& one) { return std::tie(one.at, one); });
  std::vector<std::string> bound_refs;
  for (const auto& [name, policy] : policies) {
    for (const api::RepositoryBinding& binding : policy.bindings) {
      if (binding.repository == delivery.repository) {
        bound_refs.push_back(binding.ref);
      }
    }
  }
  trim(pushes, bound_refs);
}

Result<bool> record(const Delivery& delivery, PolicyInformer& cache) {
  constexpr int most_attempts = 20;
  const std::string name = object_name(delivery.repository);
  HttpResponse response{.status = 409};
  for (int attempt = 0; attempt < most_attempts && response.status == 409; ++attempt) {
    const auto stored = cache.fetch("Repository", name);
    BERTH_TRY(stored);
    const api::Repository before = *api::get_custom<api::Repository>(
        stored->value_or(api::Repository{.meta = {.name = name}, .full_name = delivery.repository}));
    api::Repository after = before;
    cache.consult([&](const PolicyCache& known) { enter(delivery, known.trust_store.policies, after); });
    if (after.pushes == before.pushes && after.is_private == before.is_private) {
      return false;
    }
    response = cache.call(write(after));
  }
  return response.ok() ? Result<bool>(true)
                       : fail("cannot write the Repository {}: {}", name, describe_failure(response));
}

}  // namespace berth::webhook
