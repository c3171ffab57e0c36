#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/completion.h"

namespace berth::cli {

/// What the user may have meant by the words that the parser had no use for. Empty if there is no telling.
/// `command` is empty if none was recognised.
std::string usage_hint(std::span<const CommandWords> commands, std::string_view command,
                       std::span<const std::string> unused);

}  // namespace berth::cli
