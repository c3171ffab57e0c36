#include "cli/completion.h"

#include <fmt/format.h>

namespace berth::cli {

std::string completion_script(const std::string& shell, const std::vector<CommandWords>& commands) {
  std::string names;
  std::string cases;
  std::string fish;
  for (const CommandWords& command : commands) {
    names += command.name + " ";
    cases += fmt::format("    {}) words='{}' ;;\n", command.name, fmt::join(command.flags, " "));
    fish += fmt::format("complete -c berth -n __fish_use_subcommand -f -a {}\n", command.name);
    for (const std::string& flag : command.flags) {
      fish +=
          fmt::format("complete -c berth -n '__fish_seen_subcommand_from {}' -l {}\n", command.name, flag.substr(2));
    }
  }
  if (shell == "fish") {
    return fish;
  }
  return fmt::format(R"({}_berth() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=''
  if ((COMP_CWORD == 1)); then
    words='{}'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _berth berth kubectl-berth
)",
                     shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "", names, cases);
}

}  // namespace berth::cli
