#include "io/compose/swarm_names.h"

#include "api/label_value.h"
#include "base/text.h"

namespace berth::compose {

std::string architecture_name(std::string_view name) {
  if (name == "x86_64" || name == "aarch64") {
    return name == "x86_64" ? "amd64" : "arm64";
  }
  return name.starts_with("armv") ? "arm" : std::string(name);
}

std::string resource_name(std::string_view kind) {
  const std::string name = lower_case(kind);
  if (name == "gpu" || name == "nvidia-gpu") {
    return "nvidia.com/gpu";
  }
  return name == "amd_gpu" || name == "amd-gpu" ? "amd.com/gpu" : "swarm.docker.com/" + api::label_value(name);
}

}  // namespace berth::compose
