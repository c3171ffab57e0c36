#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "api/decode/document.h"

namespace berth::api {

/// A value with its descendants or, given `kept`, with those whose indexes are marked there.
nlohmann::ordered_json to_json(const Document& document, Document::Index value,
                               const std::vector<bool>* kept = nullptr);

}  // namespace berth::api
