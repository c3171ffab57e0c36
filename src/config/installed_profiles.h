#pragma once

#include "api/manifest.h"
#include "config/configuration.h"

namespace berth {

/// The default profile and, beside it, those of the input's installed_profiles. Any that cannot be used is left out
/// with a warning, so that its pods are not judged.
Configuration with_installed_profiles(api::Input& input);

}  // namespace berth
