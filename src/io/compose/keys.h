#pragma once

#include "api/decode/field.h"

namespace berth::compose {

/// A key that Compose does not have is an error where it may be a need of placement, and a warning elsewhere.
/// In what is to be deployed, any unknown key of the service fails: it may be a misspelt volume or confinement.
void check_keys(const api::Field& service, bool is_for_deploying);

/// Each key below `field`, which is at `path`, that is not marked as visited; but not those within such a key.
void list_unread(const api::Field& field, const std::string& path, const std::vector<bool>& visited,
                 std::vector<api::FieldError>& unread);

}  // namespace berth::compose
