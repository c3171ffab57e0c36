#pragma once

#include <deque>
#include <functional>
#include <set>
#include <thread>
#include <vector>

#include "io/kube/reflector.h"
#include "plugins/load/load_reader.h"
#include "plugins/load/load_store.h"
#include "serve/api_writer/api_writer.h"
#include "serve/api_writer/call_runner.h"
#include "serve/api_writer/extender_client.h"
#include "serve/mailbox.h"

namespace berth {

/// The I/O thread, and one more each for extenders and Prometheus. They follow the cluster and carry out commands, and
/// tell of both.
class ApiLink {
 public:
  struct Settings {
    ClusterAccess access;
    RateLimit limit;
    std::vector<ExtenderSettings> extenders;
    std::vector<const api::Kind*> plugin_kinds;  ///< One may be there twice.
    bool follows_jobs = false;
    std::optional<PrometheusSource> prometheus;
    std::string instance;
    Metrics& metrics;
    Mailbox<Event>& mailbox;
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
  Result<> start_extenders();
  /// For the I/O thread, whose events go out at the end of each turn of its loop: to wake the reader for each piece
  /// would cost more than the piece does.
  void tell(Event event);
  void send_events();
  void note_listed(std::string_view kind);
  void note_unlisted(const api::Kind& kind);
  void carry_out(Command command);
  void bind_through_extender(const command::Bind& bind);

  Settings settings_;
  std::vector<Event> unsent_;
  std::function<void(Event)> tell_ = std::bind_front(&ApiLink::tell, this);
  ApiClient client_;
  api::Pool pool_;
  Decoder decoder_{.pool = pool_};
  std::deque<Reflector> reflectors_;
  std::vector<const api::Kind*> kinds_;
  std::set<std::string> unlisted_;
  bool has_asked_prometheus_ = false;
  std::uint64_t round_ = 0;
  Dispatcher dispatcher_;
  EventRecorder events_;
  Writer writer_;
  CallRunner calls_{client_, dispatcher_, tell_};
  std::optional<ApiClient::Clock::time_point> give_up_at_;

  std::unique_ptr<ExtenderClient> extenders_;
  /// It holds one consultation at most, and the open bindings, so its bound is never reached.
  Mailbox<std::function<void()>> extender_jobs_{std::numeric_limits<std::size_t>::max()};
  std::jthread extender_thread_;
  std::jthread prometheus_thread_;
  std::jthread thread_;
};

}  // namespace berth
