#include "cli/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <utility>

#include "base/environment.h"
#include "base/text.h"
#include "report/table.h"

namespace berth::cli {
namespace {

using report::Page;
using report::Tone;
using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds draw_interval{100};

bool is_terminal(int descriptor) { return isatty(descriptor) == 1 && environment_variable("TERM") != "dumb"; }

void print_labelled(std::string_view label, Tone tone, std::string_view message) {
  const Page page{.out = std::cerr, .colour = wants_colour(STDERR_FILENO)};
  std::cerr << fmt::format("{} {}\n", page.paint(label, tone), printable(message));
}

}  // namespace

bool wants_colour(int descriptor) {
  return is_terminal(descriptor) && environment_variable("NO_COLOR").value_or("").empty();
}

void print_error(std::string_view message) { print_labelled("error:", Tone::bad, message); }

void print_warnings(const std::vector<std::string>& warnings, bool all) {
  constexpr std::size_t most_warnings = 30;
  const Page page{.out = std::cerr, .complete = all};
  const std::size_t shown = page.shown(warnings.size(), most_warnings);
  for (const std::string& warning : std::span(warnings).first(shown)) {
    print_labelled("warning:", Tone::warning, warning);
  }
  page.left_out(warnings.size() - shown, "warning");
}

ProgressBar::ProgressBar(std::string_view things)
    : things_(things), is_enabled_(is_terminal(STDERR_FILENO)), next_draw_(Clock::now() + draw_interval) {}

ProgressBar::~ProgressBar() {
  if (is_shown_) {
    std::cerr << "\r\x1b[K";
  }
}

void ProgressBar::show(std::size_t done, std::size_t total) {
  constexpr std::size_t width = 30;
  if (is_enabled_ && total > 0 && Clock::now() >= next_draw_) {
    is_shown_ = true;
    next_draw_ = Clock::now() + draw_interval;
    std::cerr << fmt::format("\r\x1b[K[{:<{}}] {} of {} {}", std::string(done * width / total, '#'), width, done, total,
                             things_);
  }
}

void Timings::end_stage(std::string_view name) {
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double, std::milli> elapsed = now - std::exchange(start_, now);
  if (is_enabled_) {
    std::cerr << fmt::format("{:<9}{:>10.1f} ms\n", name, elapsed.count());
  }
}

}  // namespace berth::cli
