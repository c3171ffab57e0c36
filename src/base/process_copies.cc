#include "base/process_copies.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <list>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace berth {
namespace {

/// One that is still running is ended with this object.
class ProcessCopy {
 public:
  ProcessCopy() = default;
  ProcessCopy(const ProcessCopy&) = delete;
  ProcessCopy& operator=(const ProcessCopy&) = delete;
  ~ProcessCopy() {
    if (process_ > 0) {
      kill(process_, SIGKILL);
      waitpid(process_, nullptr, 0);
    }
    if (pipe_ >= 0) {
      close(pipe_);
    }
  }

  Result<> start(const std::function<void(const SendMessage&)>& work) {
    std::array<int, 2> ends{-1, -1};
    process_ = pipe(ends.data()) == 0 ? fork() : -1;
    if (process_ == 0) {
      close(ends[0]);
      serve(fdopen(ends[1], "w"), work);
    }
    const std::error_code cause(errno, std::generic_category());
    pipe_ = ends[0];
    if (ends[1] >= 0) {
      close(ends[1]);
    }
    return process_ > 0 ? Result<>() : fail("cannot start a process to share the work: {}", cause.message());
  }

  [[nodiscard]] pollfd readiness() const { return {.fd = pipe_, .events = POLLIN}; }
  [[nodiscard]] bool has_ended() const { return process_ < 0; }

  /// Call when it is ready.
  Result<> receive(const std::function<void(std::string_view)>& take) {
    std::array<char, 16384> buffer{};
    const ssize_t count = read(pipe_, buffer.data(), buffer.size());
    if (count <= 0) {
      return count < 0 && errno == EINTR ? Result<>() : end();
    }
    const std::string_view bytes(buffer.data(), static_cast<std::size_t>(count));
    unread_ += bytes;
    for (std::size_t stop = bytes.contains('\n') ? unread_.find('\n') : std::string::npos; stop != std::string::npos;
         stop = unread_.find('\n')) {
      is_done_ = stop == 0;
      is_done_ ? void() : take(std::string_view(unread_).substr(0, stop));
      unread_.erase(0, stop + 1);
    }
    return {};
  }

 private:
  /// An empty line says that the work is done.
  [[noreturn]] static void serve(std::FILE* out, const std::function<void(const SendMessage&)>& work) {
    const SendMessage send = [out](const std::string& message) {
      if (out == nullptr || std::fputs((message + '\n').c_str(), out) < 0 || std::fflush(out) != 0) {
        _exit(1);
      }
    };
    work(send);
    send("");
    _exit(0);
  }

  Result<> end() {
    waitpid(std::exchange(process_, -1), nullptr, 0);
    return is_done_ ? Result<>() : fail("a process that shared the work has ended early; is memory short?");
  }

  pid_t process_ = -1;
  int pipe_ = -1;
  std::string unread_;
  bool is_done_ = false;
};

}  // namespace

Result<> work_in_copies(std::size_t parts, const std::function<void(std::size_t, const SendMessage&)>& work,
                        const std::function<void(std::string_view)>& take) {
  // Each copy comes to have its own of the memory that it changes.
  const std::size_t most_at_once = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
  std::list<ProcessCopy> copies;
  for (std::size_t next = 0; next < parts || !copies.empty(); copies.remove_if(std::mem_fn(&ProcessCopy::has_ended))) {
    for (; next < parts && copies.size() < most_at_once; ++next) {
      BERTH_TRY(copies.emplace_back().start([&](const SendMessage& send) { work(next, send); }));
    }
    std::vector<pollfd> pipes(copies.size());
    std::ranges::transform(copies, pipes.begin(), &ProcessCopy::readiness);
    poll(pipes.data(), pipes.size(), -1);
    for (auto ready = pipes.begin(); ProcessCopy & copy : copies) {
      BERTH_TRY((ready++)->revents != 0 ? copy.receive(take) : Result<>());
    }
  }
  return {};
}

}  // namespace berth
