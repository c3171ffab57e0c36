#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/pod.h"
#include "plugins/trust/image_trust.h"

/// The objects by which placement follows the code. docs/policies.md has their fields.
namespace berth::api {

/// What a named policy adds to a pod.
struct Placement {
  std::string name;
  NodeRules node_rules;
  Tolerations tolerations;
  PodTerms pod_terms;
  SpreadConstraints spread;  ///< One without a selector counts the pod's own like.
  std::string priority_class;
  std::string scheduler_name;
  std::string require;
  std::string prefer;
  bool is_exclusive = false;  ///< No pod may take its tolerations or its class for itself.
};

/// Its lists, its branch and its tag are patterns.
struct RepositoryBinding {
  std::string repository;  ///< In lower case.
  std::string ref;         ///< In full, as in refs/heads/main.
  std::vector<std::string> policies;
  std::string environment;
  std::vector<std::string> images;
  std::vector<std::string> namespaces;
  std::optional<std::vector<std::string>> other_images;  ///< If given, a pod may have no others beside those.
  std::optional<bool> is_private;
  bool needs_graded_tag = false;
};

struct HintGrant {
  std::vector<std::string> namespaces;
  std::set<Hint> hints;
};

struct SchedulingPolicy {
  static constexpr std::string_view kind = "SchedulingPolicy";

  Meta meta;
  std::vector<Placement> policies;
  std::vector<RepositoryBinding> bindings;
  std::vector<HintGrant> grants;
  std::map<std::string, std::string> priorities;  ///< The class for each word of the priority annotation.
  std::vector<std::string> exempt_namespaces;
  std::optional<TrustRules> trust;
  std::string flaw;  ///< Set on a stored one that could not be understood. It then lets nothing through.
};

/// By name, which is the order in which they count.
using SchedulingPolicies = std::map<std::string, SchedulingPolicy>;

/// Whether any does more than exempt namespaces, as the chart's own does.
bool has_rules(const SchedulingPolicies& policies);

/// Whether the namespace's pods are held to no policy and to no tier.
bool is_exempt(const SchedulingPolicies& policies, const std::string& namespace_name);

struct Push {
  std::string ref;
  std::string commit;
  Time at = 0;
  bool deletes = false;  ///< The ref was deleted, and `commit` was its last.

  auto operator<=>(const Push&) const = default;
};

/// What GitHub has told of one repository.
struct Repository {
  static constexpr std::string_view kind = "Repository";

  Meta meta;
  std::string version;    ///< metadata.resourceVersion.
  std::string full_name;  ///< "owner/name", in lower case.
  bool is_private = false;
  std::vector<Push> pushes;
};

/// Forty or 64 hexadecimal digits, in lower case.
bool is_commit(std::string_view text);

/// All that an image's tier depends on.
struct ImageTrustStore {
  SchedulingPolicies policies;
  std::map<std::string, ImageTrust> grades;  ///< By name.
  std::uint64_t version = 1;                 ///< Changes with either.
  Time now = not_yet;                        ///< Until it is told, every grade has expired.
};

}  // namespace berth::api
