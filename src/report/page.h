#pragma once

#include <cstdint>
#include <functional>
#include <ostream>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/kube_version.h"
#include "api/not_judged.h"

namespace berth::report {

enum class Tone : std::uint8_t { plain, strong, faint, good, warning, bad };

struct Cell {
  std::string text;
  Tone tone = Tone::plain;
  std::string note;  ///< Shown under the text.
};

/// One piece of an answer. A terminal, a web page and Markdown all show the same blocks.
struct Block {
  enum class Kind : std::uint8_t {
    gap,
    text,
    headline,  ///< The text that sums the answer up, where that is not the first.
    command,   ///< Its `lines` are for pasting, and are never wrapped.
    table,     ///< Its `lines` are the titles.
    fold,      ///< What a web page shows on request, under the title `text`.
  };

  Kind kind = Kind::gap;
  std::string text;
  Tone tone = Tone::plain;
  std::size_t indent = 0;
  std::vector<std::string> lines;
  std::vector<std::vector<Cell>> rows;
  std::vector<Block> folded;
};

struct Draft;

/// Where a report goes, and how much of it.
struct Page {
  std::ostream& out;
  bool colour = false;
  bool complete = false;                               ///< Otherwise long lists are cut short.
  std::size_t width = SIZE_MAX;                        ///< In columns.
  Draft* draft = nullptr;                              ///< If set, it collects the blocks, and `out` gets none.
  bool is_web = false;                                 ///< It has a draft, and room for ten times the rows.
  std::span<const api::NotJudged> not_judged;          ///< Every report owns up to these.
  const std::set<std::string>* assumptions = nullptr;  ///< And to these.
  const api::VersionChoice* version = nullptr;         ///< And says which Kubernetes it has gone by.

  /// `text` made safe for a terminal, in colour if that is on.
  [[nodiscard]] std::string paint(std::string_view text, Tone tone) const;
  void write(Block block) const;
  /// A paragraph, as far in as its leading spaces say. An empty one is a gap.
  void line(std::string_view text, Tone tone = Tone::plain) const;
  void headline(std::string text, Tone tone) const;
  void command(std::vector<std::string> lines, std::size_t indent) const;
  /// Does nothing unless it is a web page.
  void fold(std::string title, const std::function<void(const Page&)>& fill) const;

  /// How many of `count` rows to show, where the usual is at most `limit`.
  [[nodiscard]] std::size_t shown(std::size_t count, std::size_t limit) const;
  /// As list_of(), with the first `limit` or so.
  [[nodiscard]] std::string abridged(const std::vector<std::string>& names, std::size_t limit) const;
  /// Says how many rows were left out, if any were.
  void left_out(std::size_t count, std::string_view noun, std::string_view indent = "") const;
};

/// "a, b, c, +4 more". `names` holds the first few of `total`.
std::string list_of(const std::vector<std::string>& names, std::size_t total);

}  // namespace berth::report
