#include "base/shell.h"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace berth {

std::string shell_quoted(std::string_view text) {
  const auto is_plain = [](char letter) {
    return absl::ascii_isalnum(static_cast<unsigned char>(letter)) || std::string_view("%+,-./:=@_").contains(letter);
  };
  if (!text.empty() && !text.starts_with('=') && std::ranges::all_of(text, is_plain)) {
    return std::string(text);
  }
  return fmt::format("'{}'", fmt::join(split(text, "'"), R"('\'')"));
}

std::string shell_command(const std::vector<std::string>& words) {
  std::string command;
  for (const std::string& word : words) {
    command += (command.empty() ? "" : " ") + shell_quoted(word);
  }
  return command;
}

std::string kubectl_command(std::vector<std::string> flags, const std::vector<std::string>& arguments) {
  flags.insert(flags.end(), arguments.begin(), arguments.end());
  return "kubectl " + shell_command(flags);
}

}  // namespace berth
