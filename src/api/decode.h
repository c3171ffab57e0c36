#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "api/field.h"
#include "api/objects.h"
#include "api/pool.h"

namespace berth::api {

/// A kind of object that berth reads.
struct Kind {
  enum class Provider : std::uint8_t {
    kubernetes,
    definition,  ///< A CustomResourceDefinition, or a recent API, which a cluster need not have.
    extension,   ///< A server of its own, which a cluster need not have either. It cannot be watched.
  };

  std::string_view name;
  std::string_view api_version;
  std::string_view resource;  ///< Its plural in the API's paths.
  bool namespaced;
  Object (*decode_body)(const Field& object, Meta meta, Pool& pool);
  Provider provider = Provider::kubernetes;
};

std::span<const Kind> kinds();

/// Empty for the core group.
std::string_view group_of(std::string_view api_version);
/// As in "Rollout.argoproj.io".
std::string qualified_kind(std::string_view kind, std::string_view api_version);

/// The kind of this name, if `api_version` is empty or in its group. A Knative Service is not a Service.
const Kind* find_kind(std::string_view name, std::string_view api_version);

/// The object's name and the like, which can often be read where the rest cannot.
Meta decode_meta(const Field& object, const Kind& kind, std::string_view default_namespace, Pool& pool);

/// The result means nothing if the field's Reading has an error afterwards.
Object decode(const Field& object, const Kind& kind, std::string_view default_namespace, Pool& pool);

}  // namespace berth::api
