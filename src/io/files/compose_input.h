#pragma once

#include "api/manifest.h"
#include "base/error.h"
#include "io/compose/translation.h"

namespace berth {

/// A Compose project or a Swarm node, which was read from the file `source`. The .env beside that file is read too.
Result<compose::Translation> translate_docker(const api::Document& document, api::Document::Index root,
                                              const std::string& source, std::vector<std::string>& warnings,
                                              compose::Purpose purpose = compose::Purpose::plan);

/// All its values are on the line of what it was made from.
api::Document document_of(const compose::Translation::Made& made);

/// Swarm compares the values in constraints without regard to case. This gives each service's node affinity the
/// spellings that the input's nodes have. Call once all the input is in.
void match_constraints_to_nodes(api::Input& input);

}  // namespace berth
