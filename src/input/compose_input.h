#pragma once

#include "base/error.h"
#include "compose/translation.h"

namespace berth {

/// A Compose project or a Swarm node, which was read from the file `source`. The .env beside that file is read too.
Result<compose::Translation> translate_docker(const api::Document& document, api::Document::Index root,
                                              const std::string& source, std::vector<std::string>& warnings);

/// All its values are on the line of what it was made from.
api::Document document_of(const compose::Translation::Made& made);

}  // namespace berth
