#pragma once

#include <string>

namespace berth::api {

/// An object whose pods, or whose effect on pods, berth cannot work out.
struct NotJudged {
  std::string object;  ///< As in "default/rollout/web".
  std::string kind;    ///< As --ignore-kind takes it: "Rollout.argoproj.io".
  std::string reason;

  auto operator<=>(const NotJudged&) const = default;
};

}  // namespace berth::api
