#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

/// All that goes to standard error: errors, warnings, progress and timings.
namespace berth::cli {

/// Whether the descriptor is a terminal, and the user has not turned colour off.
bool wants_colour(int descriptor);

void print_error(std::string_view message);
/// Without `all`, a long list is cut short.
void print_warnings(const std::vector<std::string>& warnings, bool all);

/// Shows only on a terminal, and only once the work has taken long enough to notice. It erases itself.
class ProgressBar {
 public:
  /// `things` is what is counted, in the plural.
  explicit ProgressBar(std::string_view things);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(std::size_t done, std::size_t total);

 private:
  std::string_view things_;
  bool is_enabled_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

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
