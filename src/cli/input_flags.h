#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

/// The options, spelt out again for a reader.
namespace berth::cli {

/// The flags that lead kubectl to the same cluster.
std::vector<std::string> kubectl_flags_of(const OfflineOptions& options);
/// Those that give another of berth's commands the same cluster, files and what-if. They hold no password.
std::vector<std::string> berth_flags_of(const OfflineOptions& options);

}  // namespace berth::cli
