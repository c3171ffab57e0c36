#pragma once

#include <expected>
#include <map>
#include <string>
#include <vector>

#include <set>
#include "api/manifest.h"
#include "api/pool.h"
#include "sim/admission/mutation.h"
#include "sim/admission/optional_plugins.h"
#include "sim/admission/policy_cache.h"
#include "sim/admission/trust_guard.h"
#include "sim/workload_name.h"

namespace berth {

/// What the API server does to a pod between receiving and storing it, as far as scheduling can tell.
class Admission {
 public:
  /// A field error's field is relative to the pod's spec.
  using Outcome = std::expected<void, api::FieldError>;

  explicit Admission(api::Pool& pool) : pool_(pool) {}

  /// The day by which grades expire.
  void set_date(api::Time now) { cache_.trust_store.now = now; }
  /// Keeps the object if admission reads its kind, in place of any earlier one of that name.
  void learn(const api::Object& object);
  /// A dump often lacks the PriorityClasses and RuntimeClasses. What an admitted pod has of one then stands in for it.
  void learn_classes_of(const api::Pod& pod);

  [[nodiscard]] OptionalPlugins& optional_plugins() { return optional_plugins_; }
  /// The new pods of this workload get it or, if it has no owner's name, those of the namespace's other workloads.
  /// `evidence` ends a sentence that names what they get.
  void expect(const WorkloadName& workload, Mutation mutation, std::string evidence) {
    mutations_.try_emplace(workload, Expected{.mutation = std::move(mutation), .evidence = std::move(evidence)});
  }
  /// From now on, admit() adds to `sentences` what it has assumed. They must outlive this.
  void report_assumptions(std::set<std::string>& sentences) { assumptions_ = &sentences; }

  enum class Webhooks : std::uint8_t { played, left_out };

  /// Gives the pod its defaults, or says why the API server would refuse it. A pod that has a name and a node may
  /// be there already: it keeps what it states and, if it has started, is held to no limits. `origin` gives field
  /// errors their lines.
  Outcome admit(api::Pod& pod, const api::Origin& origin, std::vector<api::FieldError>& warnings,
                Webhooks webhooks = Webhooks::played) const;
  /// For a copy of an admitted pod. It is held to the rules that may have changed since.
  Outcome admit_again(api::Pod& pod) const;
  /// Its size, against the LimitRanges. The field is relative to the claim's spec.
  [[nodiscard]] Outcome check_claim(const std::string& namespace_name, const api::ClaimSpec& claim) const;

  // Single steps of that, for a caller that cannot expect all the objects that a pod refers to.
  [[nodiscard]] api::Containers with_defaults(const std::string& namespace_name, api::Containers containers) const;
  [[nodiscard]] Outcome check_limits(const std::string& namespace_name, const api::Containers& containers) const;
  [[nodiscard]] bool has_limit_range(const std::string& namespace_name) const {
    return limit_ranges_.contains(namespace_name);
  }
  [[nodiscard]] const PolicyCache& cache() const { return cache_; }
  /// The class that the pod names, or the default if it names none. Null if that is missing.
  [[nodiscard]] const api::PriorityClass* class_of(const api::SchedulingSpec& handling) const;

 private:
  using LimitRanges = std::map<std::string, api::LimitRange>;

  struct Expected {
    Mutation mutation;
    std::string evidence;
  };

  Outcome mutate(const api::Meta& pod, api::PodSpec& spec, api::Containers& containers, Webhooks webhooks) const;
  [[nodiscard]] Outcome check_limits(const api::Pod& written, const api::Containers& containers) const;
  [[nodiscard]] const LimitRanges& ranges_in(const std::string& namespace_name) const;
  Outcome resolve_priority(api::SchedulingSpec& handling, bool is_bound, const api::Origin& origin,
                           std::vector<api::FieldError>& warnings) const;
  Outcome apply_policies(api::Pod& pod, api::PodSpec& spec, const api::Origin& origin,
                         std::vector<api::FieldError>& warnings) const;
  [[nodiscard]] const api::PriorityClass* default_class() const;
  [[nodiscard]] bool has_own_rules(const std::string& namespace_name) const {
    return has_limit_range(namespace_name) || optional_plugins_.is_any_on();
  }
  [[nodiscard]] bool has_all_priority_classes() const;
  Outcome apply_runtime_class(const api::RuntimeClass& runtime, api::PodSpec& spec, api::Containers& containers,
                              bool is_bound) const;

  api::Pool& pool_;
  PolicyCache cache_;
  mutable TrustGuard guard_{TrustGuard::Mode::by_policy};  ///< It caches its verdicts.
  std::map<std::string, api::RuntimeClass> runtime_classes_;
  std::map<std::string, LimitRanges> limit_ranges_;  ///< By namespace.
  OptionalPlugins optional_plugins_;
  std::map<WorkloadName, Expected> mutations_;
  std::set<std::string>* assumptions_ = nullptr;
};

}  // namespace berth
