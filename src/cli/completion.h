#pragma once

#include <string>
#include <vector>

namespace berth::cli {

struct CommandWords {
  std::string name;
  std::vector<std::string> flags;  ///< With their dashes.
};

/// A script for bash, zsh or fish that completes the commands and their flags, and otherwise file names.
std::string completion_script(const std::string& shell, const std::vector<CommandWords>& commands);

}  // namespace berth::cli
