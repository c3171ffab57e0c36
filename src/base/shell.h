#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace berth {

/// `text` as one word of a POSIX shell.
std::string shell_quoted(std::string_view text);
/// A command line, with each word quoted as a shell needs it.
std::string shell_command(const std::vector<std::string>& words);
/// `flags` lead kubectl to a cluster.
std::string kubectl_command(std::vector<std::string> flags, const std::vector<std::string>& arguments);

}  // namespace berth
