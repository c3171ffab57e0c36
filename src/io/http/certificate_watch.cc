#include "io/http/certificate_watch.h"

#include <spdlog/spdlog.h>

#include "base/text.h"

namespace berth {

bool CertificateWatch::poll() {
  const auto now = std::chrono::steady_clock::now();
  if (!source_ || now < next_poll_) {
    return false;
  }
  next_poll_ = now + interval;
  Result<Certificates> next = source_();
  if (next && *next == current_) {
    last_failure_.clear();
    return false;
  }
  if (const Result<> usable = next ? check_successor(*next, current_) : std::unexpected(next.error()); !usable) {
    if (std::exchange(last_failure_, usable.error().message) != usable.error().message) {
      spdlog::warn("cannot reload the certificates for {}, so the last good ones stay: {}", name_,
                   printable(last_failure_));
    }
    return false;
  }
  current_ = std::move(*next);
  last_failure_.clear();
  spdlog::info("reloaded the certificates for {}", name_);
  return true;
}

}  // namespace berth
