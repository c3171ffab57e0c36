#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace berth {

/// Sends one message to the process that has made the copy. It holds no line break.
using SendMessage = std::function<void(const std::string&)>;

/// Has each of `parts` of some work done in a copy of this process, on as many cores as there are. A ClusterState is
/// one thread's, and this is the one cheap way to copy it. What a part changes is lost, but for its messages, which
/// `take` is given here as they come. The work must not need another thread, or a lock that one could hold.
Result<> work_in_copies(std::size_t parts, const std::function<void(std::size_t part, const SendMessage&)>& work,
                        const std::function<void(std::string_view message)>& take);

}  // namespace berth
