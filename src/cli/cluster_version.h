#pragma once

#include "api/manifest.h"
#include "cli/command.h"

/// Which Kubernetes an input is of, and what that one refuses of it.
namespace berth::cli {

/// Sets the input's version and gates, from the options and from what it holds. Call once all of it is read.
Result<> choose_version(const VersionOptions& options, api::Input& input);

/// Fails for an applied object that the API server of that version refuses, and warns of each field that it drops.
/// `accepts_removed_apis` is for a command that reports those itself.
Result<> check_against_version(api::Input& input, bool accepts_removed_apis);

}  // namespace berth::cli
