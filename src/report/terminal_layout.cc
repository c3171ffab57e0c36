#include "report/terminal_layout.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace berth::report {
namespace {

constexpr std::size_t gutter = 2;

/// One for each character of UTF-8.
std::size_t columns_of(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80U; }));
}

/// At least one line.
std::vector<std::string> wrapped(std::string_view text, std::size_t width) {
  if (columns_of(text) <= width) {
    return {std::string(text)};
  }
  std::vector<std::string> lines;
  for (const std::string& word : split(text, " ")) {
    if (lines.empty() || columns_of(lines.back()) + 1 + columns_of(word) > width) {
      lines.push_back(word);
    } else {
      lines.back() += " " + word;
    }
  }
  return lines;
}

std::size_t room_after(const Page& page, std::size_t used) { return page.width - std::min(page.width, used); }

/// Later lines hang under the text of a numbered item. Those of a shell's comment stay comments.
void print_paragraph(const Page& page, std::string_view text, Tone tone, std::size_t indent) {
  std::string first;
  if (text.starts_with("# ") || (text.size() > 3 && text.substr(1, 2) == ". " && parse_integer(text.substr(0, 1)))) {
    first = text.substr(0, text.find(' ') + 1);
  }
  const std::string later = text.starts_with('#') ? first : std::string(first.size(), ' ');
  for (const std::string& line : wrapped(text.substr(first.size()), room_after(page, indent + first.size()))) {
    page.out << std::string(indent, ' ') << page.paint(std::exchange(first, later) + line, tone) << '\n';
  }
}

/// Narrows the widest columns until the table fits. If that leaves too little for sentences in the last column, those
/// go under their rows.
class TableLayout {
 public:
  TableLayout(const Page& page, const Block& table) : page_(page), table_(table) {
    std::ranges::transform(table.lines, std::back_inserter(titles_),
                           [](const std::string& title) { return Cell{.text = title, .tone = Tone::strong}; });
    measure(titles_);
    std::ranges::for_each(table.rows, [this](const std::vector<Cell>& cells) { measure(cells); });
    constexpr std::size_t least_for_sentences = 36;
    widths_ = fitted(widest_.size());
    if (widths_.size() > 1 && widths_.back() < std::min(widest_.back(), least_for_sentences) &&
        widest_.back() > least_for_sentences) {
      widths_ = fitted(widest_.size() - 1);
    }
  }

  void print() const {
    print_row(std::span(titles_).first(std::min(titles_.size(), widths_.size())));
    std::ranges::for_each(table_.rows, [this](const std::vector<Cell>& cells) { print_row(cells); });
  }

 private:
  void measure(const std::vector<Cell>& cells) {
    widest_.resize(std::max(widest_.size(), cells.size()));
    longest_word_.resize(widest_.size());
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (cells.size() == 1 && widest_.size() > 1) {
        return;  // A heading among the rows.
      }
      for (const std::string* text : {&cells[column].text, &cells[column].note}) {
        widest_[column] = std::max(widest_[column], columns_of(*text));
        for (const std::string& word : split(*text, " ")) {
          longest_word_[column] = std::max(longest_word_[column], columns_of(word));
        }
      }
    }
  }

  /// The widths of the first `count` columns.
  [[nodiscard]] std::vector<std::size_t> fitted(std::size_t count) const {
    constexpr std::size_t narrowest = 16;
    std::vector<std::size_t> widths(widest_.begin(), widest_.begin() + static_cast<std::ptrdiff_t>(count));
    const auto total = [&] {
      return std::accumulate(widths.begin(), widths.end(), table_.indent + (gutter * count)) - gutter;
    };
    for (std::size_t most = page_.width; count > 0 && total() > page_.width && most >= narrowest; --most) {
      for (std::size_t column = 0; column < count; ++column) {
        // The last column moves no other, so a long word may stick out of it.
        widths[column] = std::min(widest_[column], column + 1 < count ? std::max(most, longest_word_[column]) : most);
      }
    }
    return widths;
  }

  void print_row(std::span<const Cell> cells) const {
    std::vector<std::string> lines;
    std::vector<std::size_t> used;
    std::size_t start = table_.indent;
    for (std::size_t column = 0; column < std::min(cells.size(), widths_.size()); ++column) {
      std::size_t row = 0;
      const auto put = [&](const std::string& text, Tone tone) {
        for (const std::string& part : wrapped(text, cells.size() == 1 ? room_after(page_, start) : widths_[column])) {
          lines.resize(std::max(lines.size(), row + 1));
          used.resize(lines.size());
          if (!part.empty()) {
            lines[row] += std::string(start - std::min(start, used[row]), ' ') + page_.paint(part, tone);
            used[row] = start + columns_of(part);
          }
          ++row;
        }
      };
      put(cells[column].text, cells[column].tone);
      cells[column].note.empty() ? void() : put(cells[column].note, Tone::faint);
      start += widths_[column] + gutter;
    }
    std::ranges::for_each(lines, [this](const std::string& line) { page_.out << line << '\n'; });
    if (cells.size() > widths_.size()) {
      print_paragraph(page_, cells.back().text, cells.back().tone, table_.indent + (2 * gutter));
      cells.back().note.empty() ? void()
                                : print_paragraph(page_, cells.back().note, Tone::faint, table_.indent + (2 * gutter));
    }
  }

  const Page& page_;
  const Block& table_;
  std::vector<Cell> titles_;
  std::vector<std::size_t> widest_;
  std::vector<std::size_t> longest_word_;
  std::vector<std::size_t> widths_;  ///< Of the columns that stand side by side.
};

}  // namespace

void print_block(const Page& page, const Block& block) {
  switch (block.kind) {
    case Block::Kind::gap:
      page.out << '\n';
      break;
    case Block::Kind::text:
    case Block::Kind::headline:
      print_paragraph(page, block.text, block.tone, block.indent);
      break;
    case Block::Kind::command:
      for (const std::string& line : block.lines) {
        page.out << std::string(block.indent, ' ') << printable(line) << '\n';
      }
      break;
    case Block::Kind::table:
      TableLayout(page, block).print();
      break;
    case Block::Kind::fold:
      break;
  }
}

}  // namespace berth::report
