#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "io/files/byte_stream.h"
#include "io/files/yaml/composer.h"

namespace berth::yaml {

/// What libyaml needs to go on from the middle of a text.
struct Handover {
  std::string recap;  ///< A text that leaves it in the state in which all that has been read would.
  std::size_t recap_events = 0;
  std::vector<std::uint32_t> lines;  ///< What each line of that stands for, and then the first line of the rest.

  /// The true number of a line, which libyaml counts from zero.
  [[nodiscard]] std::uint32_t line(std::size_t counted) const {
    const std::size_t known = std::min(counted, lines.size() - 1);
    return lines[known] + static_cast<std::uint32_t>(counted - known);
  }
};

/// Reads block mappings and sequences line by line, which is how kubectl and Helm print and is several times faster
/// than libyaml. A value that is not simple is given to libyaml by itself. At the first thing that it is not sure of,
/// and before the last entry, it stops: so every syntax error is libyaml's to report.
Result<Handover> parse_blocks(ByteStream& stream, std::uint32_t first_line, Composer& composer);

}  // namespace berth::yaml
