#include "report/explain/fix_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/shell.h"
#include "base/text.h"

namespace berth::report {
namespace {

/// How far a fix, as JSON has it, goes.
std::string effect_of(const Json& fix) {
  if (fix["node"].is_null()) {
    return "No pod is then Pending.";
  }
  const auto wanted = fix["of"].get<std::size_t>();
  return wanted > 1 ? fmt::format("Then {} of {} pods have a node.", fix["places"].get<std::size_t>(), wanted)
                    : fmt::format("The pod then goes to {}.", fix["node"].get<std::string>());
}

constexpr std::string_view no_fix = "No small change was found that would place the pod.";

}  // namespace

std::string ReportContext::berth(const std::vector<std::string>& arguments) const {
  std::vector<std::string> words{"berth"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  if (std::ranges::count(berth_flags, "-n") == 0) {
    std::erase(words, "-A");
  }
  words.insert(words.end(), berth_flags.begin(), berth_flags.end());
  return shell_command(words);
}

std::string ReportContext::kubectl(const std::vector<std::string>& arguments) const {
  return kubectl_command(kubectl_flags, arguments);
}

std::string best_fix(const PodExplanation& answer, const ReportContext& scene) {
  const Json& fixes = answer.fixes;
  if (fixes.empty()) {
    return std::string(scene.cluster().pod(answer.pod).object.spec->handling->queue_hold.empty() ? no_fix : "");
  }
  const Json& fix = fixes.front();
  const bool is_partial = !fix["node"].is_null() && fix["places"] != fix["of"];
  return fmt::format("{}: {}.{}", fix["harmful"].get<bool>() ? "Risky fix" : "Fix", fix["summary"].get<std::string>(),
                     is_partial ? " " + effect_of(fix) : "");
}

void write_fixes(const Page& page, const PodExplanation& answer, const ReportContext& scene) {
  if (!scene.cluster().pod(answer.pod).object.spec->handling->queue_hold.empty()) {
    return;
  }
  const Json& fixes = answer.fixes;
  page.line("");
  page.line(fixes.empty() ? no_fix : "Fixes (checked in simulation; your cluster was not changed):", Tone::strong);
  std::size_t number = 0;
  for (const Json& fix : fixes) {
    const auto text = [&](const char* key) { return fix.value(key, ""); };
    const bool is_risky = fix["harmful"].get<bool>();
    page.line(fmt::format("  {}. {}{}. {}", ++number, is_risky ? "Risky: " : "", text("summary"), effect_of(fix)),
              is_risky ? Tone::warning : Tone::good);
    if (fix.contains("source")) {
      page.line(fmt::format("     Edit {} or, once it is applied, run:", text("source")), Tone::faint);
    }
    page.command({text("command")}, 5);
    for (const Json& caveat : fix["caveats"]) {
      page.line("     " + caveat.get<std::string>(), Tone::faint);
    }
  }
}

}  // namespace berth::report
