#pragma once

#include <deque>
#include <functional>
#include <set>
#include <thread>
#include <vector>

#include "daemon/writer.h"
#include "kube/reflector.h"

namespace berth {

/// The I/O thread: it follows the cluster and carries out commands, and tells of both through `tell`.
class ApiLink {
 public:
  /// `tell` is called on the I/O thread, and may block.
  ApiLink(const ClusterAccess& access, RateLimit limit, std::function<void(News)> tell);
  /// Gives the writes that are under way a few seconds to finish.
  ~ApiLink();
  ApiLink(const ApiLink&) = delete;
  ApiLink& operator=(const ApiLink&) = delete;

  Result<> start();
  void submit(std::vector<Command> commands);

 private:
  std::function<void(News)> tell_;
  ApiClient client_;
  api::Pool pool_;
  Decoder decoder_{.pool = pool_};
  std::deque<Reflector> reflectors_;
  std::set<std::string_view> unlisted_;
  Writer writer_;
  ApiClient::Clock::time_point give_up_at_ = ApiClient::Clock::time_point::max();
  bool is_stopping_ = false;
  std::jthread thread_;
};

}  // namespace berth
