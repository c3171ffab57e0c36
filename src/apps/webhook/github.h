#pragma once

#include "apps/webhook/ledger.h"
#include "io/http/http_server.h"

namespace berth::webhook {

/// The file's content, less the white space at its ends.
Result<std::string> read_secret(const std::string& path);

/// Takes GitHub's deliveries at /github. The secret is read for each, so that it can be replaced.
/// `keep` says whether a push was new.
Inbox github_inbox(const std::string& secret_file, const std::function<Result<bool>(const Delivery&)>& keep);

}  // namespace berth::webhook
