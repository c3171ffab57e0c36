#pragma once

#include <map>
#include <set>

#include "io/compose/translation.h"
#include "io/compose/values.h"

namespace berth::compose {

/// What the translation of one service needs to know of the others, and the objects that they share.
class Project {
 public:
  /// `whole` reads the expanded file, and takes the field errors about its top-level keys. All must outlive this.
  Project(api::DecodeContext& whole, const Interpolation& expanded, const Environment& environment);

  [[nodiscard]] Field root() const { return whole_.object(); }
  [[nodiscard]] const Environment& environment() const { return environment_; }
  /// Whether COMPOSE_PROFILES lets the service run.
  [[nodiscard]] bool is_active(const Field& service) const;
  /// The field as the file has it, if the value of a variable went into it. Otherwise null.
  [[nodiscard]] const std::string* uninterpolated(const Field& field) const;
  /// The entry of a top-level section such as `volumes`, which may be null. `user` fails if there is none.
  [[nodiscard]] std::optional<Field> declaration(std::string_view section, std::string_view key,
                                                 const Field& user) const;

  /// Whether another service waits for this one to meet a condition of `depends_on`.
  [[nodiscard]] bool is_awaited(std::string_view service, std::string_view condition) const;
  /// Whether it has something that only a service that keeps running needs, such as a port or a health check.
  [[nodiscard]] bool is_server(const Field& service) const { return servers_.contains(service.index()); }
  /// How many services mount a named volume.
  [[nodiscard]] std::size_t users_of(const std::string& volume) const;
  /// The networks of each service that is on any, by the name of its workload.
  [[nodiscard]] const std::map<std::string, std::set<std::string>>& networks() const { return networks_; }

  /// Keeps an object that workloads refer to, once for each `origin`. `user` fails if another origin has its name.
  void add(Json manifest, const std::string& origin, const Field& user);
  [[nodiscard]] const std::vector<Translation::Made>& objects() const { return objects_; }

 private:
  void survey(const Field& service);

  api::DecodeContext& whole_;
  const Interpolation& expanded_;
  const Environment& environment_;
  std::set<std::pair<std::string, std::string>> awaited_;
  std::set<api::Document::Index> servers_;
  std::map<std::string, std::set<std::string>> volume_users_;
  std::map<std::string, std::set<std::string>> networks_;
  std::map<std::pair<std::string, std::string>, std::string> origins_;  ///< By kind and name.
  std::vector<Translation::Made> objects_;
};

}  // namespace berth::compose
