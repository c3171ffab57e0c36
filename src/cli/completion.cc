#include "cli/completion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace berth::cli {

std::string completion_script(const std::string& shell, const std::vector<CommandWords>& commands) {
  std::string names;
  std::string cases;
  std::string fish;
  for (const CommandWords& command : commands) {
    names += command.name + " ";
    cases += fmt::format("    {}) offered='{}' ;;\n", command.name, fmt::join(command.flags, " "));
    fish += fmt::format("complete -c berth -n __fish_use_subcommand -f -a {}\n", command.name);
    for (const std::string& flag : command.flags) {
      fish +=
          fmt::format("complete -c berth -n '__fish_seen_subcommand_from {}' -l {}\n", command.name, flag.substr(2));
    }
  }
  if (shell == "fish") {
    return fish;
  }
  if (shell == "zsh") {  // It works both as a file in $fpath and when it is sourced.
    return fmt::format(R"(#compdef berth kubectl-berth
_berth() {{
  local offered=''
  if ((CURRENT == 2)); then
    offered='{}'
  elif [[ $PREFIX == -* ]]; then
    case $words[2] in
{}    esac
  fi
  compset -P '--*=' && offered=''
  compadd -- ${{=offered}} || _files
}}
if [[ $funcstack[1] == _berth ]]; then _berth; else compdef _berth berth kubectl-berth; fi
)",
                       names, cases);
  }
  return fmt::format(R"(_berth() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} offered=''
  if ((COMP_CWORD == 1)); then
    offered='{}'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$offered" -- "$word"))
}}
complete -o default -F _berth berth kubectl-berth
)",
                     names, cases);
}

}  // namespace berth::cli
