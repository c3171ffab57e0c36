#pragma once

#include <cstdint>

#include "io/files/documents.h"

namespace berth {

/// Reads the rest of the stream as YAML, as read_documents() describes. `first_line` is the number of its current line.
Result<> read_yaml(ByteStream& stream, std::uint32_t first_line, const DocumentSink& sink);

/// The same, with no shortcut. It is the twin that tests hold read_yaml() to.
Result<> read_yaml_with_libyaml_alone(ByteStream& stream, std::uint32_t first_line, const DocumentSink& sink);

}  // namespace berth
