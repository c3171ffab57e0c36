#pragma once

#include <cstdint>

#include "io/files/documents.h"

namespace berth {

/// Aliases may add this many values to a stream, and ten more for each that is written out.
inline constexpr std::uint64_t yaml_alias_allowance = 5'000'000;

/// Reads the rest of the stream as YAML, as read_documents() describes. `first_line` is the number of its current line.
Result<> read_yaml(ByteStream& stream, std::uint32_t first_line, const DocumentSink& sink);

}  // namespace berth
