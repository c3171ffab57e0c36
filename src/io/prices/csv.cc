#include "io/prices/csv.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth {
namespace {

class CsvScanner {
 public:
  explicit CsvScanner(std::string_view text) : rest_(text) {}

  Result<std::vector<CsvRow>> rows() {
    std::vector<CsvRow> all;
    for (; !rest_.empty(); end_line()) {
      const std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
      if (line.starts_with('#') || (all.empty() && line.starts_with("sep="))) {  // The second is a hint to Excel.
        rest_.remove_prefix(line.size());
        continue;
      }
      separator_ = !all.empty() ? separator_ : std::ranges::max({',', ';', '\t'}, {}, [&](char one) {
        return std::ranges::count(line, one);
      });
      CsvRow row{.line = line_};
      do {
        Result<std::string> cell = next_cell();
        BERTH_TRY(cell);
        row.cells.push_back(std::move(*cell));
      } while (take(separator_));
      if (!std::ranges::all_of(row.cells, &std::string::empty)) {
        all.push_back(std::move(row));
      }
    }
    return all;
  }

 private:
  bool take(char wanted) {
    const bool is_next = rest_.starts_with(wanted);
    rest_.remove_prefix(is_next ? 1 : 0);
    return is_next;
  }

  void end_line() {
    take('\r');
    take('\n');
    ++line_;
  }

  Result<std::string> next_cell() {
    while (take(' ')) {
    }
    std::string cell;
    const std::size_t first_line = line_;
    for (bool is_quoted = take('"'); is_quoted; is_quoted = take('"') && !(cell += '"').empty()) {
      const std::size_t end = rest_.find('"');
      if (end == std::string_view::npos) {
        return fail("{}: a quote is never closed", first_line);
      }
      cell += rest_.substr(0, end);
      line_ += static_cast<std::size_t>(std::ranges::count(rest_.substr(0, end), '\n'));
      rest_.remove_prefix(end + 1);
    }
    const std::array ends{separator_, '\r', '\n'};
    const std::string_view plain = rest_.substr(0, rest_.find_first_of(std::string_view(ends.data(), ends.size())));
    rest_.remove_prefix(plain.size());
    return std::string(trimmed(cell += plain));
  }

  std::string_view rest_;
  char separator_ = ',';
  std::size_t line_ = 1;
};

}  // namespace

Result<std::vector<CsvRow>> split_csv(std::string_view text) { return CsvScanner(text).rows(); }

}  // namespace berth
