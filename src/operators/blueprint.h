#pragma once

#include <deque>
#include <functional>

#include "api/custom_workload.h"
#include "api/decode/field.h"
#include "api/pool.h"

/// What operators make of custom resources. See docs/operators.md.
namespace berth::operators {

class Blueprint;

/// A kind of custom resource that makes pods.
struct KindDefinition {
  std::string api_version;
  std::string kind;
  std::string resource;  ///< Its plural. If that is empty, a live cluster is not asked for it.
  std::vector<std::string> short_names;
  std::vector<std::string> older_versions;
  std::function<void(Blueprint&)> draw;
};

/// A part while it is worked out.
struct Draft {
  std::string name;
  api::Workload workload;
  api::Part part;
  api::Labels labels;  ///< Of its pods.
  api::PodSpec spec;   ///< Likewise. It begins as the template is written.

  /// The operator sets these on each pod, and they tell the part's pods from all others.
  void select_by(const api::Labels& own);
  void set_replicas(std::int64_t replicas, std::int64_t pods_per_replica = 1);
  /// Unless the template has one of that name.
  void add_container(api::Container container);
  void add_term(api::PodTerm term);
  /// Keeps all other groups out of the domain of the pod's group, which is its value of the label `group`.
  void keep_others_out(const std::string& topology_key, const std::string& group, bool of_all_namespaces);
};

/// One custom resource while it is read. Errors go to its DecodeContext.
class Blueprint {
 public:
  Blueprint(const KindDefinition& definition, const api::Field& object, api::Meta meta, api::Pool& pool)
      : definition_(definition), object_(object), meta_(std::move(meta)), pool_(pool) {}

  [[nodiscard]] const api::Field& object() const { return object_; }
  [[nodiscard]] const api::Meta& meta() const { return meta_; }
  [[nodiscard]] api::Pool& pool() const { return pool_; }

  /// A part with no template yet. The name is empty for a kind that only ever has one.
  Draft& add(std::string name, api::WorkloadKind like);
  /// With a whole pod template.
  Draft& add(std::string name, api::WorkloadKind like, const api::Field& pod_template);
  /// Gives the part that was added last its template. A partial one may be absent.
  void take_template(const api::Field& pod_template, bool is_partial);
  void take_digest(const api::Field& pod_template);

  /// A slip for one of these is an error. Any other member may be of a later version, and so cannot be judged.
  void expect(const api::Field& mapping, api::Names known);
  void leave_unjudged(std::string reason);
  /// Reads the fields `suspend` and `managedBy`, as batch kinds have them. `controller` is the operator's own name.
  void read_run_policy(const api::Field& policy, std::string_view controller);
  /// It has run to its end, and makes no more pods.
  void finish() { is_finished_ = true; }

  api::CustomWorkload result() &&;

 private:
  [[nodiscard]] std::vector<std::string> aliases() const;
  api::Workload complete(Draft draft, const api::Owner& whole);

  const KindDefinition& definition_;
  api::Field object_;
  api::Meta meta_;
  api::Pool& pool_;
  std::deque<Draft> drafts_;
  std::string why_not_judged_;
  bool is_suspended_ = false;
  bool is_finished_ = false;
};

/// The JSON pointer of a field that is there.
std::string pointer_to(const api::Field& object, const api::Field& field);

/// A container that an operator adds, by the spellings of its CPU and its memory.
struct Amounts {
  std::string_view cpu;
  std::string_view memory;
};
api::Container added_container(std::string name, api::ContainerRole role, Amounts requests, Amounts limits);
/// Lays a `resources` over the container's, entry by entry.
void take_resources(const api::Field& resources, api::Container& container);
bool has_condition(const api::Field& object, api::Names types);

#define BERTH_OPERATOR(name) std::vector<KindDefinition> name##_kinds();
#include "operators/registry.def"
#undef BERTH_OPERATOR

}  // namespace berth::operators
