#include "cli/usage_hint.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/text.h"

namespace berth::cli {
namespace {

std::string command_hint(std::span<const CommandWords> commands, const std::string& word) {
  std::vector<std::string_view> names(commands.size());
  std::ranges::transform(commands, names.begin(), &CommandWords::name);
  const std::string hint = did_you_mean(word, names);
  return hint.empty() ? "" : fmt::format("there is no command {}{}", word, hint);
}

std::string flag_hint(std::span<const CommandWords> commands, const CommandWords& command, const std::string& word) {
  const auto takes = [](const CommandWords& one, const std::string& flag) {
    return std::ranges::count(one.flags, flag) > 0;
  };
  if (std::error_code unused; !word.starts_with('-')) {
    const bool is_input = takes(command, "--filename") && std::filesystem::exists(word, unused);
    return is_input ? fmt::format("{0} is a file or a folder; give it as -f {0}", word) : "";
  }
  const std::string flag = word.substr(0, word.find('='));
  std::vector<std::string_view> others;
  for (const CommandWords& other : commands) {
    if (takes(other, flag)) {
      others.push_back(other.name);
    }
  }
  const std::string hint =
      did_you_mean(flag, std::vector<std::string_view>(command.flags.begin(), command.flags.end()));
  if (others.empty()) {
    return fmt::format("there is no flag {}{}", flag, hint.empty() ? "; see --help" : hint);
  }
  return fmt::format("{} has no flag {}, which is for {}{}", command.name, flag, fmt::join(others, ", "), hint);
}

}  // namespace

std::string usage_hint(std::span<const CommandWords> commands, std::string_view command,
                       std::span<const std::string> unused) {
  const auto chosen = std::ranges::find(commands, command, &CommandWords::name);
  for (const std::string& word : unused) {
    if (std::string hint = chosen == commands.end() ? command_hint(commands, word) : flag_hint(commands, *chosen, word);
        !hint.empty()) {
      return hint;
    }
  }
  return "";
}

}  // namespace berth::cli
