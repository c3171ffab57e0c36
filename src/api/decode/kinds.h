#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/decode/field.h"
#include "api/features.h"
#include "api/not_judged.h"
#include "api/objects.h"
#include "api/pool.h"
#include "base/interface.h"

namespace berth::api {

/// For a kind that is defined at run time, in place of a function.
class KindDecoder : public Interface {
 public:
  [[nodiscard]] virtual Object decode(const Field& object, Meta meta, Pool& pool) const = 0;
};

/// A kind of object that berth reads.
struct Kind {
  enum class Provider : std::uint8_t {
    kubernetes,
    definition,  ///< A CustomResourceDefinition, or a recent API, which a cluster need not have.
    extension,   ///< A server of its own, which a cluster need not have either. It cannot be watched.
  };

  std::string_view name;
  std::string_view api_version;
  std::string_view resource;  ///< Its plural in the API's paths. Empty for a kind that only files have.
  bool namespaced;
  Object (*decode_body)(const Field& object, Meta meta, Pool& pool);
  Provider provider = Provider::kubernetes;
  /// Makes a stored object that was only partly understood safe to go on with.
  void (*make_safe)(Object& object, const FieldError& problem) = nullptr;
  bool is_watched = true;  ///< `serve` lists and watches it, and so needs those rights, if a profile reads it.
  /// Decisions can do without its objects, which grow stale with no event to say so.
  bool is_measurement = false;
  /// Warns of mistakes in the annotations by which a Node can stand in for one.
  void (*check_node)(const Field& node) = nullptr;
  /// Earlier versions of its group that `decode_body` reads too, the latest first.
  std::span<const std::string_view> older_versions;
  std::optional<Feature> feature;  ///< Without it, the kind has no effect.
  std::string_view only_name;      ///< If it has one, objects of other names are not read.
  /// Without its objects an answer only errs on the safe side, so a cluster may refuse to list them.
  bool is_dispensable = false;
  const KindDecoder* decoder = nullptr;

  /// An autoscaler is not.
  [[nodiscard]] bool is_object() const { return decode_body != nullptr || decoder != nullptr; }
  [[nodiscard]] Object decode(const Field& object, Meta meta, Pool& pool) const {
    return decoder != nullptr ? decoder->decode(object, std::move(meta), pool)
                              : decode_body(object, std::move(meta), pool);
  }
  [[nodiscard]] bool is_in(const Features& features) const { return !feature || features.has(*feature); }
  /// The kind as it is in the first of its older versions. Requires that it has one.
  [[nodiscard]] Kind older() const {
    Kind same = *this;
    same.api_version = older_versions.front();
    same.older_versions = older_versions.subspan(1);
    return same;
  }
};

/// A `make_safe` for a kind whose objects are of the type T.
template <typename T, void (*amend)(T&, const FieldError&)>
void make_safe_by(Object& object, const FieldError& problem) {
  amend(*std::any_cast<T>(&std::get<CustomObject>(object).value), problem);
}

/// The kinds that berth reads: Kubernetes' own, and then those that have been added.
class KindRegistry {
 public:
  KindRegistry();

  /// The kinds must outlive the registry. One that it has already is passed over.
  void add(std::span<const Kind> kinds);

  [[nodiscard]] const std::vector<const Kind*>& all() const { return kinds_; }
  /// The kind of this name, if `api_version` is empty or in its group. A Knative Service is not a Service.
  [[nodiscard]] const Kind* find(std::string_view name, std::string_view api_version = "") const;

 private:
  std::vector<const Kind*> kinds_;
};

/// Those that no plugin brings.
const KindRegistry& core_kinds();

/// Empty for the core group.
std::string_view group_of(std::string_view api_version);
/// As in "Rollout.argoproj.io".
std::string qualified_kind(std::string_view kind, std::string_view api_version);

/// For a stored object that has a field or a choice which berth does not know: makes it safe, and says what of it was
/// not judged. Nothing if the problem is another, or if the kind cannot be made safe.
std::optional<NotJudged> set_aside(Object& object, const Kind& kind, const FieldError& problem);

/// The object's name and the like, which can often be read where the rest cannot.
Meta decode_meta(const Field& object, const Kind& kind, std::string_view default_namespace, Pool& pool);

/// The result means nothing if the field's DecodeContext has an error afterwards.
Object decode(const Field& object, const Kind& kind, std::string_view default_namespace, Pool& pool);

}  // namespace berth::api
