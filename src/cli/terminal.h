#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

/// The terminal, and all that goes to standard error: errors, warnings, progress and timings.
namespace berth::cli {

/// Whether the descriptor is a terminal, and the user has not turned colour off.
bool wants_colour(int descriptor);

/// $COLUMNS, or else the width of the terminal that standard output goes to, or else 120.
std::size_t output_width();

void print_error(std::string_view message);
/// Without `all`, a long list is cut short.
void print_warnings(const std::vector<std::string>& warnings, bool all);

/// Shows only on a terminal, and only once the work has taken long enough to notice. It erases itself. A thread of its
/// own draws it, so its clock runs on while one step takes long.
class ProgressBar {
 public:
  /// `things` is what is counted, in the plural, or what is being done if nothing is.
  explicit ProgressBar(std::string_view things);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// The total may grow, and the bar then waits where it is.
  void show(std::size_t done, std::size_t total);

 private:
  void draw_until_done();

  std::string things_;
  std::mutex mutex_;
  std::condition_variable ended_;
  std::size_t done_ = 0;
  std::size_t total_ = 0;
  bool is_done_ = false;
  std::thread drawer_;
};

/// For work that counts nothing, and prints nothing to standard output.
template <typename Work>
auto with_progress(std::string_view doing, const Work& work) {
  const ProgressBar bar(doing);
  return work();
}

class Timings {
 public:
  explicit Timings(bool enabled) : is_enabled_(enabled) {}

  /// Prints the time since the last stage ended.
  void end_stage(std::string_view name);

 private:
  bool is_enabled_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace berth::cli
