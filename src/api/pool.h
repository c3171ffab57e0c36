#pragma once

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
  Interner<Handling> handling;
  Interner<Directives> directives;
  Interner<PodSpec> specs;
  Interner<Image> images;
  Interner<DeviceWishes> wishes;
};

}  // namespace berth::api
