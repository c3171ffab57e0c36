#include "io/kube/subprocess.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

extern char** environ;  // NOLINT(readability-redundant-declaration): no header of macOS declares it.

namespace berth {
namespace {

std::vector<char*> as_arguments(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  std::ranges::transform(texts, std::back_inserter(pointers), [](std::string& text) { return text.data(); });
  pointers.push_back(nullptr);
  return pointers;
}

void inherit_environment(std::vector<std::string>& environment) {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text(*variable);
    const std::string_view name = text.substr(0, text.find('=') + 1);
    if (std::ranges::none_of(environment, [&](const std::string& given) { return given.starts_with(name); })) {
      environment.emplace_back(text);
    }
  }
}

/// Zero, or the number of the error.
int spawn(Subprocess& process, int output, pid_t& child) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!process.reads_input) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  // A server blocks SIGINT, and a child that inherited that could not be ended at its prompt.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&child, process.command.front().c_str(), &actions, &attributes,
                                 as_arguments(process.command).data(), as_arguments(process.environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/// Reads until the other end closes. False if that takes too long, or too much comes.
bool read_all(int descriptor, std::optional<std::chrono::minutes> time_limit, std::string& output) {
  constexpr std::size_t most_bytes = std::size_t{1} << 20U;
  constexpr int a_second = 1000;
  const auto start = std::chrono::steady_clock::now();
  std::array<char, 4096> buffer{};
  while (output.size() < most_bytes && (!time_limit || std::chrono::steady_clock::now() < start + *time_limit)) {
    if (pollfd waiting{.fd = descriptor, .events = POLLIN, .revents = 0}; poll(&waiting, 1, a_second) > 0) {
      const ssize_t count = read(descriptor, buffer.data(), buffer.size());
      if (count <= 0) {
        return true;
      }
      output.append(buffer.data(), static_cast<std::size_t>(count));
    }
  }
  return false;
}

std::unexpected<SubprocessError> system_failure(int error) {
  return std::unexpected(
      SubprocessError{.cause = error == ENOENT ? "it is not installed" : std::generic_category().message(error),
                      .is_missing = error == ENOENT});
}

}  // namespace

std::expected<std::string, SubprocessError> output_of(Subprocess process) {
  inherit_environment(process.environment);
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) {
    return system_failure(errno);
  }
  std::ranges::for_each(ends, [](int end) { fcntl(end, F_SETFD, FD_CLOEXEC); });
  pid_t child = 0;
  const int error = spawn(process, ends[1], child);
  close(ends[1]);
  std::string output;
  const bool has_ended = error != 0 || read_all(ends[0], process.time_limit, output);
  close(ends[0]);
  if (error != 0) {
    return system_failure(error);
  }
  if (!has_ended) {
    kill(child, SIGKILL);
  }
  if (int status = 0; waitpid(child, &status, 0) != child || status != 0) {
    const std::string how = WIFEXITED(status) ? fmt::format("it exited with {}", WEXITSTATUS(status)) : "it was killed";
    return std::unexpected(SubprocessError{.cause = has_ended ? how : "it took too long or printed too much"});
  }
  return output;
}

}  // namespace berth
