#pragma once

#include <span>
#include <string>
#include <vector>

namespace berth::cli {

/// What --help says of the program or of one command.
struct CommandHelp {
  struct Option {
    std::string usage;
    std::string summary;

    auto operator<=>(const Option&) const = default;
  };

  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::string footer;
};

/// berth(1), in roff.
std::string man_page(const CommandHelp& program, std::span<const CommandHelp> commands);

}  // namespace berth::cli
