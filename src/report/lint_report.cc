#include "report/lint_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/footer.h"

namespace berth::report {
namespace {

bool is_error(const lint::Rule& rule) { return rule.level == lint::Rule::Level::error; }
std::string_view level_of(const lint::Rule& rule) { return is_error(rule) ? "error" : "warning"; }

std::vector<std::string_view> ids_of(const std::vector<const lint::Rule*>& rules) {
  std::vector<std::string_view> ids;
  std::ranges::transform(rules, std::back_inserter(ids), &lint::Rule::id);
  return ids;
}

std::string uri_of(const std::string& path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char letter : path.starts_with("./") ? path.substr(2) : path) {
    const auto byte = static_cast<unsigned char>(letter);
    uri += std::isalnum(byte) != 0 || std::string_view("/-._~").contains(letter) ? std::string(1, letter)
                                                                                 : fmt::format("%{:02X}", byte);
  }
  return uri;
}

/// In a SARIF message, braces mark a placeholder and brackets a link.
std::string as_message(const std::string& text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("{}[]\\").contains(letter)) {
      escaped += letter == '{' || letter == '}' ? letter : '\\';
    }
    escaped += letter;
  }
  return escaped;
}

}  // namespace

std::vector<Cell> cells_of(const lint::Finding& finding) {
  return {{.text = std::string(level_of(*finding.rule)),
           .tone = is_error(*finding.rule) ? Tone::bad : Tone::warning,
           .note = fmt::format("[{}]", finding.rule->id)},
          {.text = finding.object, .note = fmt::format("{}:{}", finding.file, finding.line)},
          {.text = as_sentence(finding.message), .note = finding.fix.empty() ? "" : "Fix: " + finding.fix}};
}

void write_table(const Page& page, const lint::Report& report) {
  constexpr std::size_t most_findings = 200;
  const std::size_t shown = page.shown(report.findings.size(), most_findings);
  Table table;
  table.header({"LEVEL", "OBJECT", "FINDING"});
  for (const lint::Finding& finding : std::span(report.findings).first(shown)) {
    if (page.draft != nullptr) {
      table.row(cells_of(finding));
      continue;
    }
    page.out << fmt::format(
        "{} {} {} {}\n", page.paint(fmt::format("{}:{}:", finding.file, finding.line), Tone::strong),
        page.paint(fmt::format("{}:", level_of(*finding.rule)), is_error(*finding.rule) ? Tone::bad : Tone::warning),
        printable(fmt::format("{}: {}", finding.object, finding.message)),
        page.paint(fmt::format("[{}]", finding.rule->id), Tone::faint));
  }
  if (page.draft != nullptr && shown > 0) {
    table.print(page);
  }
  page.left_out(report.findings.size() - shown, "finding");
  page.headline(counted(report.findings.size(), "finding") + ".", report.findings.empty() ? Tone::good : Tone::bad);
  if (!report.skipped.empty()) {
    page.line(fmt::format("Not checked, as the input holds no nodes: {}.", fmt::join(ids_of(report.skipped), ", ")),
              Tone::faint);
  }
}

void write_rules(const Page& page, const lint::Settings& settings) {
  Table rules;
  rules.header({"RULE", "LEVEL", "NEEDS", "FINDS"});
  for (const lint::Rule* rule : settings.enabled) {
    rules.row({{.text = std::string(rule->id)},
               {.text = std::string(level_of(*rule))},
               {.text = rule->needs_nodes ? "nodes" : "-"},
               {.text = std::string(rule->summary)}});
  }
  rules.print(page);
  page.line("");
  Table dials;
  dials.header({"THRESHOLD", "VALUE", "MEANING"});
  for (const lint::ThresholdFlag& dial : lint::dials()) {
    dials.row({{.text = std::string(dial.name)},
               {.text = fmt::to_string(settings.thresholds.*dial.value)},
               {.text = std::string(dial.meaning)}});
  }
  dials.print(page);
}

Json describe(const std::vector<lint::Finding>& findings) {
  Json all = Json::array();
  for (const lint::Finding& finding : findings) {
    all.push_back({{"rule", finding.rule->id},
                   {"level", level_of(*finding.rule)},
                   {"file", finding.file},
                   {"line", finding.line},
                   {"object", finding.object},
                   {"message", finding.message}});
    if (!finding.fix.empty()) {
      all.back()["fix"] = finding.fix;
    }
  }
  return all;
}

void write_json(const Page& page, const lint::Report& report) {
  Json json = roomy_object();
  json["findings"] = describe(report.findings);
  json["skipped"] = ids_of(report.skipped);
  json["summary"] = {{"findings", report.findings.size()}};
  print(page, json);
}

void write_sarif(const Page& page, const lint::Report& report, std::string_view version,
                 std::span<const lint::Rule> more_rules) {
  std::vector<lint::Rule> rules(lint::rules().begin(), lint::rules().end());
  rules.insert(rules.end(), more_rules.begin(), more_rules.end());
  Json driver{{"name", "berth"}, {"version", version}};
  for (const lint::Rule& rule : rules) {
    driver["rules"].push_back({{"id", rule.id},
                               {"shortDescription", {{"text", rule.summary}}},
                               {"defaultConfiguration", {{"level", level_of(rule)}}}});
  }
  Json results = Json::array();
  for (const lint::Finding& finding : report.findings) {
    Json location;
    location["logicalLocations"][0]["fullyQualifiedName"] = finding.object;
    if (!finding.file.starts_with('<')) {  // Neither standard input nor the cluster is a file.
      location["physicalLocation"] = {{"artifactLocation", {{"uri", uri_of(finding.file)}}},
                                      {"region", {{"startLine", finding.line}}}};
    }
    results.push_back({{"ruleId", finding.rule->id},
                       {"ruleIndex", std::ranges::find(rules, finding.rule->id, &lint::Rule::id) - rules.begin()},
                       {"level", level_of(*finding.rule)},
                       {"message",
                        {{"text", as_message(fmt::format("{}: {}{}{}", finding.object, finding.message,
                                                         finding.fix.empty() ? "" : " Fix: ", finding.fix))}}},
                       {"locations", Json::array({location})}});
  }
  Json sarif{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"}, {"version", "2.1.0"}};
  sarif["runs"][0]["tool"]["driver"] = std::move(driver);
  sarif["runs"][0]["results"] = std::move(results);
  Json& invocation = sarif["runs"][0]["invocations"][0] = {{"executionSuccessful", true}};
  if (page.version != nullptr) {
    invocation["properties"]["kubeVersion"] = describe(*page.version);
  }
  for (const api::NotJudged& one : page.not_judged) {
    const std::string text = fmt::format("{} was not judged: {}", one.object, one.reason);
    invocation["toolExecutionNotifications"].push_back(
        {{"level", "warning"}, {"message", {{"text", as_message(text)}}}});
  }
  print(page.out, sarif);
}

}  // namespace berth::report
