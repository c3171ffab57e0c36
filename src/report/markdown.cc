#include "report/markdown.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace berth::report {
namespace {

std::string as_markdown(std::string_view text) {
  const std::string safe = printable(text);
  std::string escaped;
  for (const char letter : safe) {
    const bool opens_line = escaped.empty() && absl::ascii_ispunct(static_cast<unsigned char>(letter));
    escaped += opens_line || std::string_view("\\`*_[]<>|~&$!#@").contains(letter) ? "\\" : "";
    escaped += letter;
    escaped += letter == '@' || letter == '#' ? "<!-- -->" : "";  // An escape alone does not stop a mention.
  }
  return escaped;
}

void write_markdown_table(std::ostream& out, const Block& table) {
  out << '|';
  std::ranges::for_each(table.lines, [&](const std::string& title) { out << ' ' << as_markdown(title) << " |"; });
  out << "\n|";
  std::ranges::for_each(table.lines, [&](const std::string& /*title*/) { out << "---|"; });
  for (const std::vector<Cell>& cells : table.rows) {
    out << "\n|";
    for (const Cell& cell : cells) {
      out << ' ' << as_markdown(cell.text) << (cell.note.empty() ? "" : "<br>") << as_markdown(cell.note) << " |";
    }
  }
  out << "\n\n";
}

}  // namespace

void write_markdown(std::ostream& out, std::span<const Block> blocks) {
  for (const Block& block : blocks) {
    if (block.kind == Block::Kind::headline) {
      out << "### " << as_markdown(block.text) << "\n\n";
    } else if (block.kind == Block::Kind::text) {
      out << (block.indent > 0 ? "- " : "") << as_markdown(block.text) << "\n\n";
    } else if (block.kind == Block::Kind::table) {
      write_markdown_table(out, block);
    } else if (block.kind == Block::Kind::command) {
      // No line can end the fence, since each is indented too far.
      out << "```sh\n";
      for (const std::string& line : block.lines) {
        out << (trimmed(line).starts_with("```") ? "    " : "") << printable(line) << '\n';
      }
      out << "```\n\n";
    }
  }
}

}  // namespace berth::report
