#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/page.h"

namespace berth::report {

/// Rows in aligned columns.
class Table {
 public:
  explicit Table(std::string_view indent = "") : block_{.kind = Block::Kind::table, .indent = indent.size()} {}

  void header(std::vector<std::string> titles) { block_.lines = std::move(titles); }
  void row(std::vector<Cell> cells) { block_.rows.push_back(std::move(cells)); }
  void print(const Page& page) const { page.write(block_); }

 private:
  Block block_;
};

/// A blank line and a table, cut short at about `limit` rows of one `noun` each. Nothing if there are no rows.
void write_rows(const Page& page, const std::vector<std::string>& titles, std::vector<std::vector<Cell>> rows,
                std::size_t limit, std::string_view noun);

}  // namespace berth::report
