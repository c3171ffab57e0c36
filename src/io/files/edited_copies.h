#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "api/manifest.h"
#include "base/error.h"
#include "base/string_map.h"

namespace berth {

/// Tells an object that was saved from the cluster and then edited from the cluster's own, which has the same uid.
/// It looks at workloads, budgets and nodes. Of any other kind the later copy stands, which is what applying it does.
class EditedCopies {
 public:
  /// `input` must outlive it.
  explicit EditedCopies(const api::Input& input) : input_(input) {}

  enum class Relation : std::uint8_t {
    none,   ///< The input has no object of this uid yet.
    alike,  ///< It has one, which is the same in all that berth reads and a person can edit.
    edited,
  };

  Relation compare(const api::Manifest& manifest);
  /// For a kind that berth does not decode.
  bool is_edited(const api::Field& object);
  /// Fails if what was taken for an edited copy came with more of the cluster than its original did.
  [[nodiscard]] Result<> check_order();

 private:
  struct Pair {
    const api::Manifest* original;
    const std::string* copy_source;
  };

  void catch_up();

  const api::Input& input_;
  std::size_t seen_ = 0;
  StringMap<const api::Manifest*> originals_;
  StringMap<const api::Manifest*> workloads_by_uid_;
  StringMap<std::uint64_t> foreign_digests_;
  std::map<const std::string*, std::size_t> stored_by_source_;
  std::vector<Pair> pairs_;
};

}  // namespace berth
