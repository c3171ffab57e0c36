#pragma once

#include <cstdint>

#include "io/files/documents.h"

namespace berth {

/// Reads JSON objects, as read_documents() describes, for as long as the stream goes on with one.
/// `line` is the number of the stream's current line.
Result<> read_json(ByteStream& stream, std::uint32_t& line, const DocumentSink& sink);

}  // namespace berth
