#pragma once

#include <cstdint>
#include <string_view>

namespace berth::yaml {

/// One step through a YAML text. Its texts last until the parser takes the next.
struct Event {
  enum class Kind : std::uint8_t { scalar, alias, sequence_start, mapping_start, collection_end, document_end };

  Kind kind;
  std::uint32_t line;
  std::string_view text;  ///< Of a scalar, or the name in an alias.
  bool is_plain = false;  ///< The scalar may be something other than a string.
  std::string_view anchor;
};

}  // namespace berth::yaml
