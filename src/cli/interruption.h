#pragma once

#include <array>
#include <csignal>

namespace berth::cli {

/// While it lives, SIGINT, SIGTERM and SIGHUP are only noted, so that changes to a cluster can be undone first, and a
/// closed pipe ends nothing. There is one at a time.
class Interruption {
 public:
  Interruption();
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  /// It stays so for the life of the process.
  [[nodiscard]] static bool has_come();

 private:
  static constexpr std::array<int, 4> signals{SIGINT, SIGTERM, SIGHUP, SIGPIPE};

  std::array<struct sigaction, signals.size()> earlier_{};
};

}  // namespace berth::cli
