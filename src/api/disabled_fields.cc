#include "api/disabled_fields.h"

#include <algorithm>

#include "base/overloaded.h"

namespace berth::api {
namespace {

class FieldDropper {
 public:
  explicit FieldDropper(const Features& features) : features_(features) {}

  std::vector<DisabledField> dropped;

  void drop_from(Shared<PodSpec>& shared) {
    PodSpec spec = *shared;
    drop_from(spec.containers);
    drop_from(spec.tolerations);
    drop_from(spec.spread);
    if (spec != *shared) {
      shared = Shared(std::move(spec));
    }
  }

  void drop_from(VolumeTraits& traits) {
    if (!traits.attributes_class.empty() && is_off({"volumeAttributesClassName", Feature::volume_attributes_class})) {
      traits.attributes_class.clear();
    }
  }

 private:
  bool is_off(const DisabledField& field) {
    dropped.insert(dropped.end(), features_.has(field.feature) ? 0 : 1, field);
    return !features_.has(field.feature);
  }

  void drop_from(Shared<Containers>& shared) {
    if ((!shared->pod_requests.empty() || !shared->pod_limits.empty()) &&
        is_off({"spec.resources", Feature::pod_level_resources})) {
      revise(shared, [](Containers& containers) {
        containers.pod_requests = containers.pod_limits = {};
        containers.pod_granted.reset();
      });
    }
    if (shared->pod_granted && !features_.has(Feature::in_place_pod_level_resize)) {
      revise(shared, [](Containers& containers) { containers.pod_granted.reset(); });
    }
    if (!features_.has(Feature::in_place_resize) &&
        std::ranges::any_of(shared->list, [](const Container& one) { return one.granted.has_value(); })) {
      revise(shared, [](Containers& containers) {
        containers.pod_granted.reset();
        std::ranges::for_each(containers.list, [](Container& one) { one.granted.reset(); });
      });
    }
  }

  void drop_from(Shared<Tolerations>& shared) {
    using enum Toleration::Comparison;
    if (std::ranges::any_of(*shared, [](const Toleration& one) { return one.comparison != equal; }) &&
        is_off(
            {.name = "a toleration with Gt or Lt", .feature = Feature::toleration_comparisons, .is_refused = true})) {
      revise(shared, [](Tolerations& tolerations) {
        for (Toleration& one : tolerations) {
          one.comparison = one.comparison == equal ? equal : disabled;
        }
      });
    }
  }

  void drop_from(Shared<SpreadConstraints>& shared) {
    const auto has_keys = [](const SpreadConstraint& one) { return !one.match_label_keys.empty(); };
    const auto has_policy = [](const SpreadConstraint& one) { return !one.honor_node_affinity || one.honor_taints; };
    const bool drops_keys = std::ranges::any_of(*shared, has_keys) &&
                            is_off({"a spread constraint's matchLabelKeys", Feature::spread_match_label_keys});
    const bool drops_policies = std::ranges::any_of(*shared, has_policy) &&
                                is_off({"a spread constraint's node policy", Feature::spread_inclusion_policies});
    if (!drops_keys && !drops_policies) {
      return;
    }
    revise(shared, [&](SpreadConstraints& constraints) {
      for (SpreadConstraint& one : constraints) {
        one.match_label_keys.resize(drops_keys ? 0 : one.match_label_keys.size());
        one.honor_node_affinity = one.honor_node_affinity || drops_policies;
        one.honor_taints = one.honor_taints && !drops_policies;
      }
    });
  }

  const Features& features_;
};

}  // namespace

std::vector<DisabledField> drop_disabled_fields(Object& object, const Features& features) {
  FieldDropper dropper(features);
  std::visit(Overloaded{
                 [&](Pod& pod) { dropper.drop_from(pod.spec); },
                 [&](Workload& workload) {
                   dropper.drop_from(workload.pod.spec);
                   for (auto& [name, claim] : workload.claim_templates) {
                     dropper.drop_from(claim.traits);
                   }
                 },
                 [&](PersistentVolumeClaim& claim) { dropper.drop_from(claim.spec.traits); },
                 [&](PersistentVolume& volume) { dropper.drop_from(volume.traits); },
                 [](auto&) {},
             },
             object);
  return std::move(dropper.dropped);
}

std::vector<DisabledField> disabled_fields(const Object& object, const Features& features) {
  // Most objects are pods, whose specs are all that counts and cost little to copy.
  if (const auto* pod = std::get_if<Pod>(&object)) {
    FieldDropper dropper(features);
    Shared<PodSpec> spec = pod->spec;
    dropper.drop_from(spec);
    return std::move(dropper.dropped);
  }
  Object copy = object;
  return drop_disabled_fields(copy, features);
}

}  // namespace berth::api
