#include "report/footer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include <ranges>
#include "api/features.h"
#include "base/shell.h"
#include "base/text.h"

namespace berth::report {
namespace {

constexpr std::size_t most_objects = 20;

}  // namespace

Json describe(std::span<const api::NotJudged> objects) {
  Json list = Json::array();
  for (const auto& [object, kind, reason] : objects) {
    list.push_back({{"object", object}, {"kind", kind}, {"reason", reason}});
  }
  return list;
}

Json describe(const api::VersionChoice& version) {
  return {{"version", api::Features(version.found).version().to_string()},
          {"found", version.found.to_string()},
          {"source", version.source_name()},
          {"verified", api::nearest_release(version.found).is_verified}};
}

std::string version_sentence(const api::VersionChoice& version) {
  return fmt::format("Simulated as {}.", version.to_string());
}

void write_warnings(const Page& page, const std::vector<std::string>& warnings) {
  if (warnings.empty()) {
    return;
  }
  page.line("");
  page.line("Warnings:", Tone::warning);
  const std::size_t shown = page.shown(warnings.size(), most_objects);
  std::ranges::for_each(std::span(warnings).first(shown), [&](const std::string& one) { page.line("  " + one); });
  page.left_out(warnings.size() - shown, "warning", "  ");
}

void write_footer(const Page& page) {
  if (page.version != nullptr) {
    page.line("");
    page.line(version_sentence(*page.version), Tone::faint);
  }
  if (const std::set<std::string>* assumptions = page.assumptions; assumptions != nullptr && !assumptions->empty()) {
    page.line("");
    page.line("Assumed:");
    const std::size_t shown = page.shown(assumptions->size(), most_objects);
    for (const std::string& sentence : std::views::take(*assumptions, static_cast<std::ptrdiff_t>(shown))) {
      page.line("  " + sentence);
    }
    page.left_out(assumptions->size() - shown, "assumption", "  ");
  }
  write_not_judged(page);
}

void write_not_judged(const Page& page) {
  if (page.not_judged.empty()) {
    return;
  }
  page.line("");
  page.line("Not judged:", Tone::warning);
  const std::size_t shown = page.shown(page.not_judged.size(), most_objects);
  for (const api::NotJudged& one : page.not_judged.first(shown)) {
    page.line(fmt::format("  {}: {}", one.object, one.reason));
  }
  page.left_out(page.not_judged.size() - shown, "object", "  ");
  std::set<std::string> kinds;
  for (const api::NotJudged& one : page.not_judged) {
    kinds.insert(shell_quoted(one.kind));
  }
  page.line(fmt::format("That makes the exit code 1. To accept it, add: --ignore-kind {}", fmt::join(kinds, ",")));
}

void add_footer(const Page& page, Json& report) {
  report["notJudged"] = describe(page.not_judged);
  report["assumed"] = page.assumptions != nullptr ? Json(*page.assumptions) : Json::array();
  if (page.version != nullptr) {
    report["kubeVersion"] = describe(*page.version);
  }
}

void print(const Page& page, Json report) {
  add_footer(page, report);
  print(page.out, report);
}

}  // namespace berth::report
