#pragma once

#include <string>
#include <vector>

#include "api/custom_workload.h"
#include "api/decode/field.h"

namespace berth::operators {

/// Where the paths of one part start from.
struct PathScope {
  api::Field object;
  api::Field item;  ///< Of the list that the part is one of. Otherwise the object again.
};

/// A JSON pointer into a custom resource. Without its first slash, it starts from the item.
class Path {
 public:
  Path() = default;
  explicit Path(std::string_view text);
  /// For one that a user wrote. It is empty where the field is absent.
  static Path decode(const api::Field& field);

  /// The same, where `text` is a part of the field's.
  static Path checked(std::string_view text, const api::Field& field);

  explicit operator bool() const { return !steps_.empty(); }
  /// Absent for an empty path. Where the field is missing and a sibling is a slip for it, that is an error.
  /// The result is valid while the path is.
  [[nodiscard]] api::Field in(const PathScope& scope) const;
  /// The place at which this path keeps that field of a pod template.
  [[nodiscard]] api::FieldPlace place(const PathScope& scope, std::string in_template) const;
  /// Whether the field is there and not false or, given a `value`, has that. A step of * stands for any item.
  [[nodiscard]] bool holds(const PathScope& scope, const std::optional<std::string>& value) const;
  [[nodiscard]] std::string to_string() const;

 private:
  bool is_absolute_ = true;
  std::vector<std::string> steps_;
};

/// "PATH" or "PATH=VALUE".
struct Condition {
  Path path;
  std::optional<std::string> value;

  static std::vector<Condition> decode_all(const api::Field& list);
};

/// The first that holds, or null.
const Condition* first_that_holds(const std::vector<Condition>& conditions, const PathScope& scope);

/// Fills in each {PATH} of a text. It leaves {replica}, {index} and {pod}.
std::string fill_paths(std::string_view text, const PathScope& scope);
api::Labels fill_paths(const api::Labels& labels, const PathScope& scope);

}  // namespace berth::operators
