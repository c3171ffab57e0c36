#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace berth {

struct CsvRow {
  std::size_t line = 0;
  std::vector<std::string> cells;  ///< Without their quotes, and without the spaces around them.
};

/// The rows of a table as spreadsheets save it: the first row shows whether commas, semicolons or tabs divide the
/// cells. Empty rows and those that begin with # are left out. An error begins with its line.
Result<std::vector<CsvRow>> split_csv(std::string_view text);

}  // namespace berth
