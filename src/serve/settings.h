#pragma once

#include <string>

#include "apps/heal/settings.h"

namespace berth {

struct TracingSettings {
  std::string endpoint;  ///< Empty for no tracing.
  double share = 1;      ///< Of the pods.
};

}  // namespace berth
