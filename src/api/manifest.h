#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <map>
#include <set>
#include "api/autoscaler.h"
#include "api/decode/field.h"
#include "api/features.h"
#include "api/not_judged.h"
#include "api/objects.h"

namespace berth::api {

/// Where an object was read. The lines of its two references to other objects are kept, because those can only be
/// checked once all the input is in.
struct Origin {
  std::shared_ptr<const std::string> source;
  std::uint32_t line = 0;
  std::uint32_t priority_class_line = 0;
  std::uint32_t runtime_class_line = 0;
  bool is_compose = false;  ///< It was made from a service of a Compose file.
};

/// "file:line: Kind name: field: cause". A field error without a line is put at the start of its object.
inline std::string locate(const Origin& origin, std::string_view kind, std::string_view name,
                          const FieldError& field_error) {
  const std::string subject = fmt::format("{:.64}{}{:.253}", kind, kind.empty() || name.empty() ? "" : " ", name);
  return fmt::format("{}:{}: {}{}{}", *origin.source, field_error.line != 0 ? field_error.line : origin.line, subject,
                     subject.empty() ? "" : ": ", field_error.to_string());
}

struct Manifest {
  Object object;
  Origin origin;

  /// Otherwise it is the cluster's present state, and is taken as it is.
  [[nodiscard]] bool is_applied() const { return meta_of(object).uid.empty(); }
  [[nodiscard]] std::string locate(const FieldError& field_error) const {
    return api::locate(origin, kind_name(object), meta_of(object).name, field_error);
  }
};

struct Kind;

/// An object while its document is still at hand. Valid only during the call that it is passed to.
struct ObservedObject {
  const Document& document;
  Document::Index root;
  const Kind& kind;
  const Meta& meta;
  const Origin& origin;
  const Object* object;  ///< Null for an autoscaler.
};

/// A kind that a live cluster has, and would not list.
struct Unlisted {
  const Kind* kind;
  std::string cause;
  bool is_forbidden;  ///< Otherwise its server is down.
};

/// What the API server says of a pod that an applied object would make. It has one or the other.
struct DryRun {
  Shared<PodSpec> stored;
  std::string refusal;
};

/// A version of a kind, or a field, that an applied object uses and not every Kubernetes has.
struct ApiUse {
  Origin origin;
  std::string kind;
  std::string name;
  std::string api_version;
  FieldError place;  ///< Its cause is empty.
  Lifetime lifetime;

  [[nodiscard]] bool is_field() const { return place.field != "apiVersion"; }
};

/// All that an offline command was given, in the order given.
struct Input {
  std::deque<Manifest> manifests;
  std::vector<Autoscaler> autoscalers;  ///< One of each kind and name: the last that was given.
  std::vector<std::string> warnings;
  std::set<std::string> assumptions;  ///< What the answer takes for granted, where the input does not say.
  std::vector<NotJudged> not_judged;
  std::vector<Unlisted> unlisted;
  VersionChoice version = VersionChoice::usual();
  FeatureGates gates;
  std::vector<ApiUse> api_uses;
  std::map<std::string, DryRun> dry_runs;  ///< By names such as "shop/deployment/web".
  /// Of each installation of berth's chart on a live cluster, by its Deployment: its profiles, in JSON.
  std::map<std::string, std::string> installed_profiles;
  bool is_upgrade = false;  ///< It has hooks, and some workload that is applied with them is there already.
  bool needs_vertical_autoscalers = false;  ///< Otherwise a live cluster is not asked for them.
  /// If set, it is shown each object as that is read, and autoscalers too.
  std::function<void(const ObservedObject&)> observer;

  [[nodiscard]] Features features() const { return Features(version.found, gates); }

  const Manifest& add(Manifest manifest, const Document& document, Document::Index root, const Kind& kind) {
    const Manifest& added = manifests.emplace_back(std::move(manifest));
    if (observer) {
      observer({.document = document,
                .root = root,
                .kind = kind,
                .meta = meta_of(added.object),
                .origin = added.origin,
                .object = &added.object});
    }
    return added;
  }

  void add(Autoscaler scaler, const ObservedObject& observed) {
    const auto [entry, is_new] =
        autoscaler_positions.try_emplace({scaler.is_vertical, scaler.meta.key()}, autoscalers.size());
    (is_new ? autoscalers.emplace_back() : autoscalers[entry->second]) = std::move(scaler);
    if (observer) {
      observer(observed);
    }
  }
  std::map<std::pair<bool, std::string>, std::size_t> autoscaler_positions;
};

}  // namespace berth::api
