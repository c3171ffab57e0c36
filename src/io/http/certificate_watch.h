#pragma once

#include <chrono>

#include "io/http/certificates.h"

namespace berth {

/// Follows certificates whose files may be replaced, and keeps the last good ones. For one thread at a time.
/// The files are polled, since a mounted Secret changes by a swap of links that a watch on the file would miss.
class CertificateWatch {
 public:
  static constexpr std::chrono::seconds interval{1};

  /// `name` says in the log whose they are. With an empty `source` they never change.
  CertificateWatch(std::string name, Certificates first, CertificateSource source)
      : name_(std::move(name)), current_(std::move(first)), source_(std::move(source)) {}

  /// Asks the source, at most once an interval. True if there are new certificates. A change and a failure are each
  /// logged once.
  bool poll();

  [[nodiscard]] const Certificates& current() const { return current_; }

 private:
  std::string name_;
  Certificates current_;
  CertificateSource source_;
  std::chrono::steady_clock::time_point next_poll_;  ///< The first is due at once, since `first` may be old.
  std::string last_failure_;
};

}  // namespace berth
