#pragma once

#include <deque>
#include <map>

#include "daemon/dispatcher.h"
#include "daemon/messages.h"

namespace berth {

/// Carries out ChangeClaims on the I/O thread. After any write that fails it reads the claim again, so that it never
/// reports on one whose fate is unknown.
class ClaimWriter {
 public:
  ClaimWriter(ApiClient& client, Dispatcher& dispatcher, std::function<void(News)> tell)
      : client_(client), dispatcher_(dispatcher), tell_(std::move(tell)) {}

  void submit(command::ChangeClaim change);
  [[nodiscard]] bool is_idle() const { return queues_.empty(); }

 private:
  struct Task {
    news::ClaimChanged news;  ///< Its failure is that of the last write.
    std::vector<std::string> classes;
    unsigned failures = 0;
    bool gives_up = false;
  };

  // Each is about the first task for that claim.
  void read(const std::string& key);
  void write(const std::string& key, const std::string& claim);
  void after_write(const std::string& key, const HttpResponse& response);
  void end(const std::string& key, std::string failure);
  void send(HttpRequest request, HttpClient::Callback done);

  ApiClient& client_;
  Dispatcher& dispatcher_;
  std::function<void(News)> tell_;
  std::map<std::string, std::deque<Task>> queues_;
};

}  // namespace berth
