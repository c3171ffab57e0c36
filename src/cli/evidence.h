#pragma once

#include "cli/command.h"
#include "plugins/trust/image_trust.h"

namespace berth::cli {

/// Reads the files of `berth trust` into a grade. Evidence that does not name the image's digest is an error.
Result<api::ImageTrust> gather_evidence(const TrustOptions& options, std::vector<std::string>& warnings);

}  // namespace berth::cli
