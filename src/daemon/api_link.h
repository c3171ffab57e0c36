#pragma once

#include <deque>
#include <functional>
#include <set>
#include <thread>
#include <vector>

#include "daemon/claim_writer.h"
#include "daemon/extender_client.h"
#include "daemon/mailbox.h"
#include "daemon/writer.h"
#include "engine/load_reader.h"
#include "kube/reflector.h"

namespace berth {

/// The I/O thread, and one more each for extenders and Prometheus. They follow the cluster and carry out commands, and
/// tell of both.
class ApiLink {
 public:
  struct Settings {
    ClusterAccess access;
    RateLimit limit;
    std::vector<ExtenderSettings> extenders;
    std::set<std::string_view> add_on_kinds;
    bool follows_jobs = false;
    std::optional<PrometheusSource> prometheus;
    std::string instance;
    Metrics& metrics;
    Mailbox<News>& mailbox;
    std::function<bool()> may_write;
  };

  explicit ApiLink(Settings settings);
  ~ApiLink() { finish(std::chrono::seconds(0)); }
  ApiLink(const ApiLink&) = delete;
  ApiLink& operator=(const ApiLink&) = delete;

  Result<> start();
  /// Lists everything afresh, and then tells Synchronised with this round.
  void synchronise(std::uint64_t round);
  void submit(std::vector<Command> commands);
  /// Ends the threads, after giving the writes this long. True if no binding is left open.
  bool finish(std::chrono::seconds patience);

 private:
  /// For the I/O thread, whose news goes out at the end of each turn of its loop: to wake the reader for each piece
  /// would cost more than the piece does.
  void tell(News news);
  void send_news();
  void note_listed(std::string_view kind);
  void note_unlisted(const api::Kind& kind);
  void carry_out(Command command);
  void bind_through_extender(const command::Bind& bind);

  Settings settings_;
  std::vector<News> news_;
  std::function<void(News)> tell_ = std::bind_front(&ApiLink::tell, this);
  ApiClient client_;
  api::Pool pool_;
  Decoder decoder_{.pool = pool_};
  std::deque<Reflector> reflectors_;
  std::vector<std::string_view> kinds_;
  std::set<std::string_view> unlisted_;
  bool has_asked_prometheus_ = false;
  std::uint64_t round_ = 0;
  Dispatcher dispatcher_;
  EventRecorder events_;
  Writer writer_;
  ClaimWriter claim_writer_{client_, dispatcher_, tell_};
  std::optional<ApiClient::Clock::time_point> give_up_at_;

  std::unique_ptr<ExtenderClient> extenders_;
  /// It holds one consultation at most, and the open bindings, so its bound is never reached.
  Mailbox<std::function<void()>> extender_jobs_{std::numeric_limits<std::size_t>::max()};
  std::jthread extender_thread_;
  std::jthread prometheus_thread_;
  std::jthread thread_;
};

}  // namespace berth
