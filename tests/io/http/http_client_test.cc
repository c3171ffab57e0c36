#include "io/http/http_client.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

namespace berth::test {
namespace {

using namespace std::chrono_literals;

/// A port on loopback that takes connections and never answers.
class Sink {
 public:
  Sink() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(socket_, generic, size), 0);
    EXPECT_EQ(listen(socket_, 1), 0);
    getsockname(socket_, generic, &size);
    url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  }
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  ~Sink() { close(socket_); }

  /// What the first connection has sent so far.
  [[nodiscard]] std::string received() const {
    const int connection = accept4(socket_, nullptr, nullptr, SOCK_NONBLOCK);
    std::array<char, 256> bytes{};
    const ssize_t count = std::max<ssize_t>(0, read(connection, bytes.data(), bytes.size()));
    close(connection);
    return {bytes.data(), static_cast<std::size_t>(count)};
  }

  std::string url;

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
};

std::string bytes_sent(bool is_still_wanted) {
  const Sink sink;
  HttpClient client({.url = sink.url});
  bool is_wanted = true;
  bool has_ended = false;
  client.send({.method = "POST", .path = "/binding", .timeout = 300ms, .is_wanted = [&] { return is_wanted; }},
              [&](const HttpResponse& /*response*/) { has_ended = true; });
  is_wanted = is_still_wanted;
  while (!has_ended) {
    client.poll(50ms);
  }
  return sink.received();
}

TEST(HttpClient, ARequestThatIsNoLongerWantedSendsNothing) {
  EXPECT_THAT(bytes_sent(true), testing::StartsWith("POST /binding"));
  EXPECT_EQ(bytes_sent(false), "");
}

}  // namespace
}  // namespace berth::test
