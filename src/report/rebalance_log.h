#pragma once

#include "report/json.h"
#include "report/table.h"

namespace berth::report {

/// What came of one move on a live cluster.
struct Step {
  enum class End : std::uint8_t { as_planned, elsewhere, dropped, failed };

  std::string pod;
  End end{};
  bool is_surge = false;
  std::string replacement;
  std::string node;
  std::string detail;
};

/// What was done to a node, or to a pod that an earlier run had released.
struct ObjectChange {
  enum class Action : std::uint8_t { cordon, uncordon, empty, restore, evict };

  std::string name;
  Action action{};
  std::string error;  ///< Empty if it was done.
};

/// What a rebalancing does to a live cluster. Each entry is written to the page at once, and kept for the JSON.
class RunLog {
 public:
  explicit RunLog(const Page& page) : page_(page) {}

  void add(const Step& step);
  void add(const ObjectChange& change);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] const std::vector<ObjectChange>& changes() const { return changes_; }
  /// Whether all went as planned.
  [[nodiscard]] bool is_clean() const;
  /// All the entries, on another page.
  void write_again(const Page& page) const;
  /// Adds the members "applied" and "changes".
  void describe(Json& report) const;
  /// With those members alone.
  void write_json(std::ostream& out) const;

 private:
  Page page_;
  std::vector<Step> steps_;
  std::vector<ObjectChange> changes_;
};

}  // namespace berth::report
