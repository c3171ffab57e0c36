#pragma once

#include <chrono>
#include <expected>
#include <optional>
#include <string>
#include <vector>

namespace berth {

/// A program to be run without a shell. Its standard error is ours.
struct Subprocess {
  std::vector<std::string> command;
  std::vector<std::string> environment;  ///< NAME=value. These go before the variables of this process.
  bool reads_input = false;              ///< Otherwise its standard input is empty.
  std::optional<std::chrono::minutes> time_limit;
};

struct SubprocessError {
  std::string cause;
  bool is_missing = false;
};

/// Its standard output, if it succeeds. Only one thread may be in this at a time.
std::expected<std::string, SubprocessError> output_of(Subprocess process);

}  // namespace berth
