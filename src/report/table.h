#pragma once

#include <cstdint>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <set>
#include "api/kube_version.h"
#include "api/not_judged.h"

namespace berth::report {

enum class Tone : std::uint8_t { plain, strong, faint, good, warning, bad };

/// Where a report goes, and how much of it.
struct Page {
  std::ostream& out;
  bool colour = false;
  bool complete = false;                               ///< Otherwise long lists are cut short.
  std::span<const api::NotJudged> not_judged;          ///< Every report owns up to these.
  const std::set<std::string>* assumptions = nullptr;  ///< And to these.
  const api::VersionChoice* version = nullptr;         ///< And says which Kubernetes it has gone by.

  /// `text` made safe for a terminal, in colour if that is on.
  [[nodiscard]] std::string paint(std::string_view text, Tone tone) const;
  void line(std::string_view text, Tone tone = Tone::plain) const { out << paint(text, tone) << '\n'; }
  /// How many of `count` rows to show, where the usual is at most `limit`.
  [[nodiscard]] std::size_t shown(std::size_t count, std::size_t limit) const {
    return complete || count <= limit + 1 ? count : limit;
  }
  /// As list_of(), with the first `limit` or so.
  [[nodiscard]] std::string abridged(const std::vector<std::string>& names, std::size_t limit) const;
  /// Says how many rows were left out, if any were.
  void left_out(std::size_t count, std::string_view noun, std::string_view indent = "") const;
};

struct Cell {
  std::string text;
  Tone tone = Tone::plain;
};

/// Rows in aligned columns.
class Table {
 public:
  explicit Table(std::string indent = "") : indent_(std::move(indent)) {}

  void header(const std::vector<std::string>& titles);
  void row(std::vector<Cell> cells) { rows_.push_back(std::move(cells)); }
  void print(const Page& page) const;

 private:
  std::string indent_;
  std::vector<std::vector<Cell>> rows_;
};

/// A blank line and a table, cut short at about `limit` rows of one `noun` each. Nothing if there are no rows.
void write_rows(const Page& page, const std::vector<std::string>& titles, std::vector<std::vector<Cell>> rows,
                std::size_t limit, std::string_view noun);

/// "a, b, c, +4 more". `names` holds the first few of `total`.
std::string list_of(const std::vector<std::string>& names, std::size_t total);

}  // namespace berth::report
