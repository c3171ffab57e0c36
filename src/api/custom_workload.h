#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/objects.h"

/// A custom resource that makes pods is read as parts. Each is a Workload of the kind that it behaves like.
namespace berth::api {

/// How the members of a part are named and labelled. In a pattern, {replica} and {index} stand for the member's
/// numbers, and {pod} for its name.
struct MemberPatterns {
  std::string name;        ///< Empty where a ReplicaSet names them.
  std::string first_name;  ///< If not empty, for the first member of each replica.
  Labels labels;
  Labels hashed_labels;  ///< The value is the SHA-1 of the text.
  std::int64_t first_replica = 0;
  std::int64_t first_index = 0;
  /// Of an owner whose name is the member's without its last number. With `other`, the custom resource owns them.
  WorkloadKind owner = WorkloadKind::other;
};

/// Where a custom resource keeps one field of a pod template, or all of it. The paths are JSON pointers, the first
/// from the template itself, as in /spec/tolerations.
struct FieldPlace {
  std::string in_template;
  std::string in_object;                     ///< Empty for a field that it has nowhere.
  std::vector<std::string> missing_parents;  ///< The outermost first.
};

/// Another object of the namespace, from which a part takes what it does not state.
struct TemplateLoan {
  Owner lender;
  bool takes_rules = false;
  bool takes_resources = false;
  bool takes_all = false;
};

/// What Kueue admits at once.
enum class AdmissionUnit : std::uint8_t { pod, replica, whole };

/// What sets a part apart from a workload of Kubernetes' own.
struct Part {
  std::string kind;  ///< Of the custom resource, as its manifest has it.
  std::string api_version;
  std::vector<std::string> aliases;  ///< By which a user may name the kind, in lower case.

  Owner holder;             ///< The object in which the template is written.
  Shared<PodSpec> written;  ///< The template, without what the operator adds.
  std::vector<FieldPlace> places;
  std::string spec_path;   ///< For messages.
  std::string sized_with;  ///< Another part with the same template, so that their requests are one setting.
  std::optional<TemplateLoan> loan;
  std::string required_node_label;

  MemberPatterns members;
  std::string revision_label{template_hash_label};
  std::string generated_label;  ///< Its value is the custom resource's name with a random suffix.
  std::int64_t pods_per_replica = 1;
  bool follows_scale = true;   ///< Whether scaling the custom resource scales this part.
  bool survives_moves = true;  ///< Otherwise the loss of one pod restarts others, or loses work.
  std::int64_t stage = 0;      ///< It starts once the awaited parts of earlier stages have finished.
  bool is_awaited = false;
  AdmissionUnit admission_unit = AdmissionUnit::pod;

  /// The place that holds this path of a pod template, or null.
  [[nodiscard]] const FieldPlace* place_of(std::string_view path) const;
};

/// As it was read. Its parts take its place before anything is simulated.
struct CustomWorkload {
  static constexpr std::string_view kind = "CustomWorkload";

  Meta meta;
  std::vector<Workload> parts;
  std::string qualified_kind;
  std::string why_not_judged;  ///< If it is being applied.
};

/// Whether a pod or a template of the part's namespace with these labels is the part's.
bool is_of_part(const Labels& labels, const Workload& part);

/// Whether `text` names the part, as "raycluster/demo:head" does, or all of its custom resource, as "shop/lws/vllm".
bool names_part(std::string_view text, const std::string& default_namespace, const Workload& part);

}  // namespace berth::api
