#include "report/table.h"

#include <span>

namespace berth::report {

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

}  // namespace berth::report
