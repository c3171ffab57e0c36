#pragma once

#include <string>
#include <string_view>

namespace berth::api {

inline constexpr std::string_view suspension_notice =
    "it is suspended, and berth cannot tell when a queue or a person will start it";

/// An object whose pods, or whose effect on pods, berth cannot work out.
struct NotJudged {
  std::string object;  ///< As in "default/rollout/web".
  std::string kind;    ///< As --ignore-kind takes it: "Rollout.argoproj.io".
  std::string reason;

  auto operator<=>(const NotJudged&) const = default;
};

}  // namespace berth::api
