#include "cli/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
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
constexpr std::string_view erase_line = "\r\x1b[K";
std::atomic<bool> is_bar_shown = false;

bool is_terminal(int descriptor) { return isatty(descriptor) == 1 && environment_variable("TERM") != "dumb"; }

void print_labelled(std::string_view label, Tone tone, std::string_view message) {
  const Page page{.out = std::cerr, .colour = wants_colour(STDERR_FILENO)};
  std::cerr << fmt::format("{}{} {}\n", is_bar_shown ? erase_line : "", page.paint(label, tone), printable(message));
}

}  // namespace

bool wants_colour(int descriptor) {
  return is_terminal(descriptor) && environment_variable("NO_COLOR").value_or("").empty();
}

std::size_t output_width() {
  constexpr std::int64_t usual = 120;
  winsize size{};
  const bool is_known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  const std::optional<std::int64_t> asked = parse_integer(environment_variable("COLUMNS").value_or(""));
  const std::int64_t found = is_known ? size.ws_col : usual;
  return static_cast<std::size_t>(std::clamp<std::int64_t>(asked > 0 ? *asked : found, 40, 10'000));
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

ProgressBar::ProgressBar(std::string_view things) : things_(things) {
  if (is_terminal(STDERR_FILENO)) {
    drawer_ = std::thread([this] { draw_until_done(); });
  }
}

ProgressBar::~ProgressBar() {
  if (!drawer_.joinable()) {
    return;
  }
  {
    const std::scoped_lock lock(mutex_);
    is_done_ = true;
  }
  ended_.notify_one();
  drawer_.join();
  if (is_bar_shown.exchange(false)) {
    std::cerr << erase_line;
  }
}

void ProgressBar::show(std::size_t done, std::size_t total) {
  const std::scoped_lock lock(mutex_);
  done_ = std::max(done_, done);
  total_ = std::max(done_, total);
}

void ProgressBar::draw_until_done() {
  constexpr std::size_t width = 30;
  const Clock::time_point start = Clock::now();
  std::size_t filled = 0;
  std::unique_lock lock(mutex_);
  while (!ended_.wait_for(lock, draw_interval, [this] { return is_done_; })) {
    filled = std::max(filled, done_ * width / std::max<std::size_t>(1, total_));
    const std::string count =
        total_ > 0 ? fmt::format("[{:<{}}] {} of {} ", std::string(filled, '#'), width, done_, total_) : "";
    is_bar_shown = true;
    // Not through std::cerr, which would flush standard output from this thread.
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    std::ignore =
        std::fputs(fmt::format("{}{}{}, {:.1f} s", erase_line, count, things_, elapsed.count()).c_str(), stderr);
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
