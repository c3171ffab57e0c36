#include "io/files/yaml/reader.h"

#include <algorithm>
#include <array>

#include "io/files/yaml/block_parser.h"
#include "io/files/yaml/composer.h"
#include "io/files/yaml/libyaml_parser.h"

namespace berth {
namespace {

struct Feed {
  ByteStream& stream;
  std::string_view recap;       ///< What is left of it. It comes before the stream.
  std::size_t since_event = 0;  ///< libyaml holds a whole scalar in memory, so its appetite must be bounded here.
  std::uint32_t lines = 0;      ///< Before the last read.
  std::string last_read;
  std::size_t last_offset = 0;
};

/// A line's end and then a byte order mark, in UTF-8 and both kinds of UTF-16. It is where two files were joined, and
/// libyaml takes only the first file's mark for one.
struct Joint {
  std::string_view bytes;
  std::size_t mark_size;
};
constexpr auto joints = std::to_array<Joint>({{.bytes = "\n\xEF\xBB\xBF", .mark_size = 3},
                                              {.bytes = {"\n\0\xFF\xFE", 4}, .mark_size = 2},
                                              {.bytes = {"\0\n\xFE\xFF", 4}, .mark_size = 2}});

int feed_bytes(void* context, unsigned char* buffer, std::size_t size, std::size_t* count) {
  Feed& feed = *static_cast<Feed*>(context);
  feed.lines += static_cast<std::uint32_t>(std::ranges::count(feed.last_read, '\n'));
  feed.last_offset += feed.last_read.size();
  constexpr std::size_t joint_size = 4;
  const std::string_view ahead =
      (feed.recap.empty() ? feed.stream.peek(size + joint_size) : feed.recap).substr(0, size + joint_size - 1);
  std::size_t length = size;
  std::size_t skipped = 0;
  for (const auto& [bytes, mark_size] : joints) {
    if (const std::size_t start = ahead.find(bytes); start < length) {
      // One that the end of the buffer would cut in two is left for the next read.
      skipped = start + joint_size - mark_size <= size ? mark_size : 0;
      length = skipped > 0 ? start + joint_size - mark_size : start;
    }
  }
  feed.last_read = ahead.substr(0, length);
  std::ranges::copy(feed.last_read, buffer);
  *count = feed.last_read.size();
  feed.recap.empty() ? feed.stream.consume(*count + skipped) : feed.recap.remove_prefix(*count);
  feed.since_event += *count;
  return feed.since_event <= api::limits::object_bytes ? 1 : 0;
}

std::unexpected<Error> syntax_error(const yaml_parser_t& parser, const Feed& feed, const yaml::Handover& handover) {
  const std::string& name = feed.stream.name();
  if (feed.since_event > api::limits::object_bytes) {
    return fail("{}:{}: a value is larger than {} MiB, which is the limit", name, handover.line(parser.mark.line),
                api::limits::object_bytes >> 20U);
  }
  if (parser.problem == nullptr) {
    return fail("{}: out of memory", name);
  }
  const std::string_view problem = parser.problem;
  if (parser.error == YAML_READER_ERROR) {
    const std::string before =
        feed.last_read.substr(0, parser.problem_offset - std::min(parser.problem_offset, feed.last_offset));
    return fail("{}:{}: {}; save the file as UTF-8 text", name,
                handover.line(feed.lines + static_cast<std::size_t>(std::ranges::count(before, '\n'))), problem);
  }
  std::string context;
  if (parser.context != nullptr) {
    context = fmt::format(" ({} at line {})", parser.context, handover.line(parser.context_mark.line));
  }
  std::string cause(problem);
  if (problem.contains("cannot start any token")) {
    const auto found = static_cast<char>(*parser.buffer.pointer);
    cause = found == '\t' ? "a tab; indent with spaces"
                          : fmt::format("{} cannot start a value; remove it, or put the value in quotes", found);
  } else if (feed.last_read.contains("\xC2\xA0")) {
    context += "; the file has no-break spaces, which YAML takes for letters";
  }
  return fail("{}:{}: invalid YAML: {}{}", name, handover.line(parser.problem_mark.line), cause, context);
}

Result<> read_rest(ByteStream& stream, const yaml::Handover& handover, yaml::Composer& composer) {
  Feed feed{.stream = stream, .recap = handover.recap};
  yaml::LibyamlParser parser(&feed_bytes, &feed);
  for (std::size_t count = 0; std::optional<yaml::Event> event = parser.next(); ++count) {
    feed.since_event = 0;
    event->line = handover.line(event->line);
    BERTH_TRY(count < handover.recap_events ? Result<>() : composer.take(*event));
  }
  return parser.has_failed() ? syntax_error(parser.state(), feed, handover) : Result<>();
}

}  // namespace

Result<> read_yaml(ByteStream& stream, std::uint32_t first_line, const DocumentSink& sink) {
  yaml::Composer composer(stream.name(), sink);
  const Result<yaml::Handover> handover = yaml::parse_blocks(stream, first_line, composer);
  BERTH_TRY(handover);
  return read_rest(stream, *handover, composer);
}

Result<> read_yaml_with_libyaml_alone(ByteStream& stream, std::uint32_t first_line, const DocumentSink& sink) {
  yaml::Composer composer(stream.name(), sink);
  return read_rest(stream, {.lines = {first_line}}, composer);
}

}  // namespace berth
