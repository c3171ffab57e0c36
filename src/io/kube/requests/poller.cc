#include "io/kube/requests/poller.h"

#include <algorithm>
#include <thread>

namespace berth {

bool Poller::wait() {
  if (Clock::now() >= deadline_ || !sleep_unless(pause_, patience_.is_interrupted)) {
    return false;
  }
  pause_ = std::min(pause_ * 3 / 2, std::chrono::milliseconds(2000));
  return true;
}

bool sleep_unless(std::chrono::milliseconds length, const std::function<bool()>& is_interrupted) {
  constexpr std::chrono::milliseconds slice{50};
  for (; length.count() > 0 && !is_interrupted(); length -= slice) {
    std::this_thread::sleep_for(std::min(length, slice));
  }
  return !is_interrupted();
}

}  // namespace berth
