#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "base/string_map.h"
#include "io/kube/lister.h"

namespace berth {

/// For a kind that cannot be watched, or is not there to be.
inline constexpr std::chrono::seconds poll_interval{15};

/// Follows one kind of object for good: it lists, watches, resumes a broken watch where it stopped, and lists again
/// when the server has forgotten that point, reporting as deleted whatever went in between.
/// A kind that the cluster need not have counts as empty until it appears. One that we may not read never does.
/// It must outlive the client's loop.
class Reflector {
 public:
  /// `listed` is called with true after each complete list, and with false when a list is forbidden or keeps failing.
  Reflector(ApiClient& client, Decoder& decoder, const api::Kind& kind, std::function<void(StoredObject)> changed,
            std::function<void(bool)> listed)
      : client_(client), decoder_(decoder), kind_(kind), changed_(std::move(changed)), listed_(std::move(listed)) {}

  /// Begins with a list. When called again, it drops what it was doing and lists afresh.
  void start() { list(); }

 private:
  void list() { list(kind_); }
  void list(const api::Kind& version);
  void take_list(std::string version);
  void take_failure(const HttpResponse& response);
  void go_on_without(const std::string& cause);
  void list_again(const HttpResponse& response, bool is_forbidden);
  void poll_later();
  void report_vanished();
  void watch();
  bool take_bytes(std::string_view bytes);
  bool take_lines(std::string_view& rest);
  bool take_frames(std::string_view& rest);
  /// The one in the decoder's document.
  bool take_event();
  void report(StoredObject stored);
  void try_again(std::string_view verb, const HttpResponse& response);

  ApiClient& client_;
  Decoder& decoder_;
  const api::Kind& kind_;
  api::Kind served_ = kind_;  ///< In the version that the cluster has. Each list looks for the latest anew.
  std::function<void(StoredObject)> changed_;
  std::function<void(bool)> listed_;
  std::string version_;             ///< Where to resume. Empty when a list is needed.
  std::string unread_;              ///< Of the watch: the start of an event.
  StringMap<std::uint32_t> known_;  ///< Each object, with the number of the last list that it was seen in or after.
  std::uint32_t lists_ = 0;         ///< Requests that were made before the last list began are ignored.
  unsigned failures_ = 0;
  unsigned failed_lists_ = 0;  ///< In a row.
  bool is_absent_ = false;
};

}  // namespace berth
