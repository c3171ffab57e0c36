#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "api/decode/field.h"
#include "io/compose/variables.h"

/// Docker's files, as the Kubernetes objects that mean the same. docs/compose.md has the correspondence.
/// Errors and warnings go to the DecodeContext.
namespace berth::compose {

enum class Purpose : std::uint8_t {
  plan,    ///< Only what bears on placement. No other file is read, and nothing is refused for safety's sake.
  deploy,  ///< Also storage, secrets and confinement.
};

/// What a Compose file is read with.
struct Environment {
  Purpose purpose = Purpose::plan;
  Variables variables;
  /// Of a path that the file names.
  std::function<Result<std::string>(const std::string& path)> read_file;
};

struct Translation {
  struct Made {
    nlohmann::json manifest;
    std::uint32_t line = 0;  ///< Of what it was made from.
  };

  std::vector<Made> manifests;
  std::vector<api::FieldError> dropped;  ///< The keys that have no counterpart, and no bearing on placement.
};

bool is_project(const api::Field& root);
Translation translate_project(api::DecodeContext& reading, const Environment& environment);

/// Whether it is one of the nodes that `docker node inspect` prints.
bool is_swarm_node(const api::Field& root);
Translation translate_swarm_node(const api::Field& root);

}  // namespace berth::compose
