#pragma once

#include <string>

#include "advice/patches/json.h"
#include "api/pod.h"

namespace berth::patches {

struct SpecChange {
  const api::PodSpec& written;  ///< As the object that is patched has it.
  const api::PodSpec& before;   ///< The pod, which has been through admission.
  const api::PodSpec& after;
  bool is_guess;  ///< `written` is only the pod's own, in place of a template that the input lacks.
  bool is_stored_pod_remade;
};

/// The RFC 6902 operations that make a change of the kinds that fixes make. `root` is the path of the pod's spec.
Json patch_for(const SpecChange& change, const std::string& root);

}  // namespace berth::patches
