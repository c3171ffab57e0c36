#pragma once

#include "api/manifest.h"

/// The life cycle of Helm's and Argo CD's hooks.
namespace berth {

/// Takes out the hooks that applying the input does not run, and leaves each of the others as `before` or `after`. It
/// is an upgrade if a workload of it is there already.
void resolve_hooks(api::Input& input);

/// The place in the queue of the object at `position`: first or last if it is a hook.
std::uint64_t turn_of(const api::Input& input, std::size_t position);

}  // namespace berth
