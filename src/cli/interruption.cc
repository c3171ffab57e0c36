#include "cli/interruption.h"

#include <atomic>

namespace berth::cli {
namespace {

std::atomic<bool>& interruption_flag() {
  static constinit std::atomic<bool> flag = false;
  return flag;
}

void note_interruption(int signal) {
  if (signal != SIGPIPE) {
    interruption_flag() = true;
  }
}

}  // namespace

Interruption::Interruption() {
  struct sigaction action{};
  action.sa_handler = note_interruption;
  action.sa_flags = SA_RESTART;
  sigemptyset(&action.sa_mask);
  for (std::size_t position = 0; position < signals.size(); ++position) {
    sigaction(signals[position], nullptr, &earlier_[position]);
    if (earlier_[position].sa_handler != SIG_IGN) {  // As under nohup.
      sigaction(signals[position], &action, nullptr);
    }
  }
}

Interruption::~Interruption() {
  for (std::size_t position = 0; position < signals.size(); ++position) {
    sigaction(signals[position], &earlier_[position], nullptr);
  }
}

bool Interruption::has_come() { return interruption_flag(); }

}  // namespace berth::cli
