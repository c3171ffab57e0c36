#include "report/rebalance_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/ids.h"

namespace berth::report {
namespace {

struct ActionWords {
  std::string_view verb;
  std::string_view kind;
  std::string_view outcome;
};

constexpr auto action_words = std::to_array<ActionWords>({
    {.verb = "cordon", .kind = "Node", .outcome = "is cordoned"},
    {.verb = "uncordon", .kind = "Node", .outcome = "is uncordoned"},
    {.verb = "empty", .kind = "Node", .outcome = "is empty"},
    {.verb = "restore", .kind = "Pod", .outcome = "is back in its ReplicaSet"},
    {.verb = "evict", .kind = "Pod", .outcome = "is evicted, since its ReplicaSet is gone"},
});

}  // namespace

void RunLog::add(const Step& step) {
  steps_.push_back(step);
  if (step.end != Step::End::as_planned) {
    page_.line(fmt::format("{}: {}{}", step.pod, step.detail, step.detail.ends_with('?') ? "" : "."),
               step.end == Step::End::dropped ? Tone::warning : Tone::bad);
  } else if (step.replacement.empty()) {
    page_.line(fmt::format("{} is gone. Its Deployment was scaled down, and needs no replacement.", step.pod),
               Tone::good);
  } else {
    page_.line(fmt::format("{} is replaced by {} on {}{}.", step.pod, step.replacement, step.node,
                           step.is_surge ? ", which was Ready first" : ""),
               Tone::good);
  }
  page_.out.flush();
}

void RunLog::add(const ObjectChange& change) {
  changes_.push_back(change);
  const ActionWords& words = action_words[index(change.action)];
  if (change.error.empty()) {
    page_.line(fmt::format("{} {} {}.", words.kind, change.name, words.outcome));
  } else {
    page_.line(fmt::format("Could not {} {}: {}.", words.verb, change.name, change.error), Tone::bad);
  }
  page_.out.flush();
}

bool RunLog::is_clean() const {
  return std::ranges::all_of(steps_, [](const Step& step) { return step.end == Step::End::as_planned; }) &&
         std::ranges::all_of(changes_, [](const ObjectChange& change) { return change.error.empty(); });
}

void RunLog::write_again(const Page& page) const {
  RunLog again(page);
  std::ranges::for_each(steps_, [&](const Step& step) { again.add(step); });
  std::ranges::for_each(changes_, [&](const ObjectChange& change) { again.add(change); });
}

void RunLog::describe(Json& report) const {
  static constexpr auto ends = std::to_array<std::string_view>({"asPlanned", "elsewhere", "dropped", "failed"});
  report["applied"] = Json::array();
  for (const Step& step : steps_) {
    report["applied"].push_back({{"pod", step.pod},
                                 {"result", ends[index(step.end)]},
                                 {"replacement", step.replacement},
                                 {"node", step.node},
                                 {"detail", step.detail}});
  }
  report["changes"] = Json::array();
  for (const ObjectChange& change : changes_) {
    const ActionWords& words = action_words[index(change.action)];
    report["changes"].push_back(
        {{"kind", words.kind}, {"name", change.name}, {"action", words.verb}, {"error", change.error}});
  }
}

void RunLog::write_json(std::ostream& out) const {
  Json report = Json::object();
  describe(report);
  print(out, report);
}

}  // namespace berth::report
