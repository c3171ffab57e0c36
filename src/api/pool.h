#pragma once

#include <map>
#include <memory>
#include <typeindex>

#include "api/decode/memo.h"
#include "api/objects.h"
#include "base/shared.h"

namespace berth::api {

/// Where decoding and admission intern what they make, so that replicas share one copy. Belongs to one thread.
struct Pool {
  Interner<Labels> labels;
  Interner<Owner> owners;
  Interner<Containers> containers;
  Interner<NodeRules> node_rules;
  Interner<Tolerations> tolerations;
  Interner<PodTerms> pod_terms;
  Interner<SpreadConstraints> spread;
  Interner<PodVolumes> volumes;
  Interner<SchedulingSpec> handling;
  Interner<PodAnnotations> directives;
  Interner<PodSpec> specs;
  Interner<Image> images;

  /// What the replicas of a pod have in common.
  struct PodParts {
    Shared<PodSpec> spec;
    EvictionBlockers eviction_blockers;
    std::int32_t deletion_cost;
    Shared<std::vector<std::string>> held_gpus;
  };
  Memo<PodParts> pod_parts;
  Memo<std::pair<Shared<Labels>, Shared<Owner>>> pod_labels_and_owners;

  /// For a type of a plugin's own.
  template <typename T>
  Shared<T> intern(T value) {
    std::shared_ptr<void>& interner = others[typeid(T)];
    interner = interner ? interner : std::make_shared<Interner<T>>();
    return (*static_cast<Interner<T>*>(interner.get()))(std::move(value));
  }
  std::map<std::type_index, std::shared_ptr<void>> others;
};

}  // namespace berth::api
