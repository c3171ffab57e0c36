#pragma once

#include <map>

#include "base/error.h"
#include "operators/blueprint.h"
#include "operators/described/path.h"

/// A WorkloadKinds file says where a kind keeps its replicas, template, resources, placement and volumes.
/// docs/operators.md has the format.
namespace berth::operators {

/// It applies if one of `when` holds, or there are none, and if none of `unless` does.
struct Guard {
  std::vector<Condition> when;
  std::vector<Condition> unless;

  [[nodiscard]] bool passes(const PathScope& scope) const {
    return (when.empty() || first_that_holds(when, scope) != nullptr) && first_that_holds(unless, scope) == nullptr;
  }
};

struct AddedContainer {
  Guard guard;
  api::Container container;
  Path resources;
};

/// An operator's own pod anti-affinity, on the pods with the part's `labels`.
struct AddedAntiAffinity {
  Guard guard;
  std::vector<Condition> required_when;
  Path topology_key;
  api::Labels labels;  ///< If not empty, in place of the part's.
};

struct VolumeDescription {
  Guard guard;
  Path each;
  std::string name;  ///< A pattern for the claim's. If it is empty, the template has it.
  Path claim_template;
  Path claim_spec;
  Path size;
  Path storage_class;
  std::optional<api::Quantity> usual_size;
};

struct PartDescription {
  Guard guard;
  std::vector<Condition> stopped_when;
  Path each;
  std::string name;
  api::WorkloadKind like = api::WorkloadKind::stateful_set;
  std::optional<api::UpdateStrategy> strategy;
  std::vector<Path> replicas;                  ///< The largest counts.
  std::optional<std::int64_t> usual_replicas;  ///< Without it, the resource must state them.
  Path times;
  api::MemberPatterns members;
  api::Labels labels;
  api::Labels other_labels;
  Path pod_template;
  bool template_has_own_fields = false;
  std::string container;
  std::map<std::string, Path, std::less<>> fields;
  api::Container usual_resources;  ///< For a container that states none.
  api::ResourceList usual_requests;
  std::vector<AddedContainer> added;
  std::optional<AddedAntiAffinity> anti_affinity;
  std::vector<VolumeDescription> volumes;
  api::Owner lender;  ///< Its name is a pattern.
  Path own_rules;     ///< Without this field, the rules are the lender's.
};

/// Adds the part, or one for each item of its list.
void draw_described(const PartDescription& part, Blueprint& blueprint);

Result<std::vector<KindDefinition>> read_described_kinds(const api::Document& document, const std::string& source);

}  // namespace berth::operators
