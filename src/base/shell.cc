#include "base/shell.h"

#include "base/text.h"

namespace berth {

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
