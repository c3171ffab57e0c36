#include "report/page.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "base/text.h"
#include "report/draft.h"
#include "report/terminal_layout.h"

namespace berth::report {

std::string Page::paint(std::string_view text, Tone tone) const {
  static constexpr std::array<std::string_view, 6> codes{"", "1", "2", "32", "33", "31"};
  if (!colour || tone == Tone::plain || text.empty()) {
    return printable(text);
  }
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tone)), printable(text));
}

void Page::write(Block block) const {
  draft != nullptr ? draft->blocks.push_back(std::move(block)) : print_block(*this, block);
}

void Page::line(std::string_view text, Tone tone) const {
  const std::size_t indent = text.find_first_not_of(' ');
  write(
      indent == std::string_view::npos
          ? Block()
          : Block{.kind = Block::Kind::text, .text = std::string(text.substr(indent)), .tone = tone, .indent = indent});
}

void Page::headline(std::string text, Tone tone) const {
  write({.kind = Block::Kind::headline, .text = std::move(text), .tone = tone});
}

void Page::command(std::vector<std::string> lines, std::size_t indent) const {
  if (!lines.empty()) {
    write({.kind = Block::Kind::command, .indent = indent, .lines = std::move(lines)});
  }
}

void Page::fold(std::string title, const std::function<void(const Page&)>& fill) const {
  if (!is_web) {
    return;
  }
  Draft inside;
  Page inner = *this;
  inner.draft = &inside;
  fill(inner);
  write({.kind = Block::Kind::fold, .text = std::move(title), .folded = std::move(inside.blocks)});
}

std::size_t Page::shown(std::size_t count, std::size_t limit) const {
  const std::size_t most = is_web ? 10 * limit : limit;
  return complete || count <= most + 1 ? count : most;
}

std::string Page::abridged(const std::vector<std::string>& names, std::size_t limit) const {
  return list_of({names.begin(), names.begin() + static_cast<std::ptrdiff_t>(shown(names.size(), limit))},
                 names.size());
}

void Page::left_out(std::size_t count, std::string_view noun, std::string_view indent) const {
  if (count > 0) {
    line(fmt::format("{}... and {} (--all shows them)", indent, counted(count, fmt::format("more {}", noun))),
         Tone::faint);
  }
}

std::string list_of(const std::vector<std::string>& names, std::size_t total) {
  return fmt::format("{}{}", fmt::join(names, ", "),
                     total > names.size() ? fmt::format(", +{} more", total - names.size()) : "");
}

}  // namespace berth::report
