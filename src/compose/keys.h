#pragma once

#include "api/field.h"

namespace berth::compose {

/// A key that Compose does not have is an error where it may be a need of placement, and a warning elsewhere.
void check_keys(const api::Field& service);

/// Each key below `field`, which is at `path`, that is not marked as visited; but not those within such a key.
void list_unread(const api::Field& field, const std::string& path, const std::vector<bool>& visited,
                 std::vector<api::Complaint>& unread);

}  // namespace berth::compose
