#include "report/web/web_page.h"

#include <absl/strings/str_replace.h>
#include <generated/chart_library.h>
#include <generated/web_page.h>

#include <array>

#include "base/ids.h"

namespace berth::report {
namespace {

std::string_view tone_name(Tone tone) {
  static constexpr auto names = std::to_array<std::string_view>({"plain", "strong", "faint", "good", "warning", "bad"});
  return names.at(index(tone));
}

Json describe_blocks(const std::vector<Block>& blocks) {
  static constexpr auto kinds =
      std::to_array<std::string_view>({"gap", "text", "headline", "command", "table", "fold"});
  Json all = Json::array();
  for (const Block& block : blocks) {
    Json rows = Json::array();
    for (const std::vector<Cell>& cells : block.rows) {
      Json& row = rows.emplace_back(Json::array());
      for (const Cell& cell : cells) {
        row.push_back(Json::array({cell.text, tone_name(cell.tone), cell.note}));
      }
    }
    Json& json = all.emplace_back(roomy_object());
    json["kind"] = kinds.at(index(block.kind));
    json["text"] = block.text;
    json["tone"] = tone_name(block.tone);
    json["indent"] = block.indent;
    json["lines"] = block.lines;
    json["rows"] = std::move(rows);
    json["folded"] = describe_blocks(block.folded);
  }
  return all;
}

}  // namespace

Json describe(const Draft& draft, const Occasion& occasion) {
  Json answer = roomy_object();
  answer["command"] = occasion.command;
  answer["source"] = occasion.source;
  answer["currency"] = occasion.currency;
  answer["time"] = occasion.time;
  answer["exitCode"] = occasion.exit_code;
  answer["blocks"] = describe_blocks(draft.blocks);
  answer["map"] = draft.map;
  answer["charts"] = draft.charts;
  return answer;
}

void write_html(std::ostream& out, const Json& answer) {
  const bool has_charts = !answer.is_null() && !answer["charts"].is_null();
  // With no "<" in it, no name can end the script element that holds the data.
  const std::string data = absl::StrReplaceAll(compact(answer), {{"<", "\\u003c"}});
  const std::string library(has_charts ? generated::chart_library : "");
  out << absl::StrReplaceAll(
      std::string(generated::web_page),
      {{"{{data}}", data}, {"{{charts}}", library}, {"{{connect}}", answer.is_null() ? "'self'" : "'none'"}});
}

}  // namespace berth::report
