#include "report/table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace berth::report {

std::string Page::paint(std::string_view text, Tone tone) const {
  static constexpr std::array<std::string_view, 6> codes{"", "1", "2", "32", "33", "31"};
  if (!colour || tone == Tone::plain) {
    return printable(text);
  }
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tone)), printable(text));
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

void Table::header(const std::vector<std::string>& titles) {
  std::vector<Cell>& cells = rows_.emplace_back();
  for (const std::string& title : titles) {
    cells.push_back({.text = title, .tone = Tone::strong});
  }
}

void Table::print(const Page& page) const {
  std::vector<std::size_t> widths;
  for (const std::vector<Cell>& cells : rows_) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (std::size_t column = 0; column + 1 < cells.size(); ++column) {
      widths[column] = std::max(widths[column], cells[column].text.size());
    }
  }
  for (const std::vector<Cell>& cells : rows_) {
    page.out << indent_;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      page.out << page.paint(cells[column].text, cells[column].tone);
      if (column + 1 < cells.size()) {
        page.out << std::string(widths[column] - cells[column].text.size() + 2, ' ');
      }
    }
    page.out << '\n';
  }
}

void write_rows(const Page& page, const std::vector<std::string>& titles, std::vector<std::vector<Cell>> rows,
                std::size_t limit, std::string_view noun) {
  if (rows.empty()) {
    return;
  }
  Table table;
  table.header(titles);
  const std::size_t shown = page.shown(rows.size(), limit);
  for (std::vector<Cell>& row : std::span(rows).first(shown)) {
    table.row(std::move(row));
  }
  page.line("");
  table.print(page);
  page.left_out(rows.size() - shown, noun);
}

std::string list_of(const std::vector<std::string>& names, std::size_t total) {
  return fmt::format("{}{}", fmt::join(names, ", "),
                     total > names.size() ? fmt::format(", +{} more", total - names.size()) : "");
}

}  // namespace berth::report
