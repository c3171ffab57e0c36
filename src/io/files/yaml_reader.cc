#include "io/files/yaml_reader.h"

#include <yaml.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "base/string_map.h"
#include "base/text.h"
#include "io/files/yaml_scalar.h"

namespace berth {
namespace {

using api::Document;
using Type = Document::Type;

std::string_view view(const yaml_char_t* text) { return text != nullptr ? reinterpret_cast<const char*>(text) : ""; }

/// Builds Documents from libyaml's events, resolving scalars, aliases and merge keys as kubectl does.
class Builder {
 public:
  Builder(std::string_view source, const DocumentSink& sink) : source_(source), sink_(sink) {}

  Result<> take(const yaml_event_t& event, std::uint32_t line) {
    line_ = line;
    switch (event.type) {
      case YAML_SCALAR_EVENT:
        return scalar(event);
      case YAML_ALIAS_EVENT:
        return alias(view(event.data.alias.anchor));
      case YAML_SEQUENCE_START_EVENT:
        return open(Type::array, view(event.data.sequence_start.anchor));
      case YAML_MAPPING_START_EVENT:
        return open(Type::object, view(event.data.mapping_start.anchor));
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT:
        return close();
      case YAML_DOCUMENT_END_EVENT:
        return end_document();
      default:
        return {};
    }
  }

 private:
  struct Key {
    std::string text;
    std::uint32_t line = 0;
    bool merges = false;
  };

  struct Container {
    Document::Index value;
    std::string anchor;
    std::optional<Key> key;  ///< In a mapping, once a key has been read and until its value has.
  };

  [[nodiscard]] std::unexpected<Error> refuse(std::string_view cause) const {
    return fail("{}:{}: {}", source_, line_, cause);
  }

  [[nodiscard]] bool expects_key() const {
    return !open_.empty() && document_.type(open_.back().value) == Type::object && !open_.back().key;
  }

  /// A value is put on the line of its key, which is where a person looks for it.
  [[nodiscard]] const Key& current_key() {
    in_list_.line = line_;
    if (open_.empty()) {
      return in_list_;
    }
    const std::optional<Key>& key = open_.back().key;
    return key ? *key : in_list_;
  }

  Result<> scalar(const yaml_event_t& event) {
    const auto& scalar = event.data.scalar;
    const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const std::string_view tag = view(scalar.tag);
    const bool is_plain =
        tag.empty() ? scalar.style == YAML_PLAIN_SCALAR_STYLE
                    : tag == YAML_INT_TAG || tag == YAML_FLOAT_TAG || tag == YAML_BOOL_TAG || tag == YAML_NULL_TAG;
    PlainScalar value =
        is_plain ? resolve_plain_scalar(text) : PlainScalar{.type = Type::string, .text = std::string(text)};
    if (open_.size() == 1 && expects_key()) {
      is_compose_ = header_.kind.empty() && header_.api_version.empty() &&
                    (is_compose_ || text == "services" || text.starts_with("x-"));
    }
    if (is_compose_ && value.type == Type::boolean && !equal_but_for_case(value.text, text)) {
      value = {.type = Type::string, .text = std::string(text)};
    }
    ++written_;
    if (scalar.anchor != nullptr) {
      (anchors_[std::string(view(scalar.anchor))] = {}).add(value.type, {}, value.text, line_);
    }
    if (expects_key()) {
      open_.back().key = Key{.text = std::move(value.text), .line = line_, .merges = is_plain && text == "<<"};
      return {};
    }
    const Key& key = current_key();
    return finish(document_.add(value.type, key.text, value.text, key.line));
  }

  Result<> alias(std::string_view name) {
    const Document* anchored = find_in(anchors_, name);
    if (anchored == nullptr) {
      return refuse(
          fmt::format("the alias *{:.64} has no anchor before it; if it is meant as text, put it in quotes", name));
    }
    BERTH_TRY(count_copy(*anchored));
    if (expects_key()) {
      open_.back().key = Key{.text = std::string(anchored->text(0)), .line = line_};
      return anchored->size() == 1 ? Result<>() : refuse("a key must be text");
    }
    const Document::Index value = document_.size();
    document_.copy(*anchored, 0, current_key().text);
    return finish(value);
  }

  Result<> count_copy(const Document& copied) {
    constexpr std::size_t bytes_per_value = 32;
    copied_ += copied.size() + (copied.text_size() / bytes_per_value);
    if (copied_ > yaml_alias_allowance + (10 * written_)) {
      return refuse(fmt::format("aliases expand to more than {} values, which is the limit", yaml_alias_allowance));
    }
    return {};
  }

  Result<> open(Type type, std::string_view anchor) {
    if (expects_key()) {
      return refuse("a key must be text; if this is a Helm template, render it first with helm template");
    }
    if (open_.size() >= api::limits::nesting) {
      return refuse(fmt::format("nested more than {} levels deep, which is the limit", api::limits::nesting));
    }
    ++written_;
    const Key& key = current_key();
    const Document::Index value = document_.add(type, key.text, {}, key.line);
    open_.push_back({.value = value, .anchor = std::string(anchor)});
    return {};
  }

  Result<> close() {
    const Container closed = std::move(open_.back());
    open_.pop_back();
    document_.close(closed.value);
    if (!closed.anchor.empty()) {
      Document& anchored = anchors_[closed.anchor] = {};
      anchored.copy(document_, closed.value, {});
      BERTH_TRY(count_copy(anchored));
    }
    return finish(closed.value);
  }

  /// Called when `value`, the last in the document, is complete.
  Result<> finish(Document::Index value) {
    if (document_.size() > api::limits::object_values || document_.text_size() > api::limits::object_bytes) {
      return refuse(fmt::format("an object holds more than {} values or {} MiB, aliases expanded, which is the limit",
                                api::limits::object_values, api::limits::object_bytes >> 20U));
    }
    if (open_.empty()) {
      return {};
    }
    const std::optional<Key> key = std::exchange(open_.back().key, std::nullopt);
    if (key && key->merges) {
      return merge(value);
    }
    if (open_.size() == 1 && key && (key->text == "kind" || key->text == "apiVersion")) {
      (key->text == "kind" ? header_.kind : header_.api_version) = document_.text(value);
    }
    if (open_.size() == 2 && !key && document_.key(open_.back().value) == "items" &&
        header_.explains(document_, value)) {
      BERTH_TRY(sink_(document_, value, header_));
      document_.truncate(value);
    }
    return {};
  }

  /// Replaces `<<: mapping` with the mapping's members. Of two members with one key the later stands, so the
  /// mappings of a list go in backwards.
  Result<> merge(Document::Index value) {
    Document merged;
    merged.copy(document_, value, {});
    document_.truncate(value);
    std::vector<Document::Index> mappings;
    for (Document::Index item = merged.type(0) == Type::array ? 1 : 0; item < merged.size(); item = merged.end(item)) {
      mappings.push_back(item);
    }
    std::ranges::reverse(mappings);
    std::set<std::string, std::less<>> own;  // In Compose, a mapping's own keys stand wherever they are.
    for (Document::Index member = open_.back().value + 1; is_compose_ && member < value;
         member = document_.end(member)) {
      own.emplace(document_.key(member));
    }
    for (const Document::Index mapping : mappings) {
      if (merged.type(mapping) != Type::object) {
        return refuse("<< takes a mapping or a list of mappings");
      }
      for (Document::Index member = mapping + 1; member < merged.end(mapping); member = merged.end(member)) {
        if (!own.contains(merged.key(member))) {
          document_.copy(merged, member, merged.key(member));
        }
      }
    }
    return {};
  }

  Result<> end_document() {
    if (document_.type(0) != Type::null) {
      BERTH_TRY(sink_(document_, 0, {}));
    }
    document_.truncate(0);
    anchors_.clear();
    header_ = {};
    is_compose_ = false;
    return {};
  }

  std::string_view source_;
  const DocumentSink& sink_;
  Document document_;
  std::vector<Container> open_;
  Key in_list_;
  ListHeader header_;
  bool is_compose_ = false;  ///< Compose reads YAML 1.2, in which `no` and `on` are words.
  StringMap<Document> anchors_;
  std::uint32_t line_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t copied_ = 0;
};

struct Feed {
  ByteStream& stream;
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
  const std::string_view ahead = feed.stream.peek(size + joint_size).substr(0, size + joint_size - 1);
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
  feed.stream.consume(*count + skipped);
  feed.since_event += *count;
  return feed.since_event <= api::limits::object_bytes ? 1 : 0;
}

std::unexpected<Error> syntax_error(const yaml_parser_t& parser, const Feed& feed, std::uint32_t first_line) {
  const std::string& name = feed.stream.name();
  if (feed.since_event > api::limits::object_bytes) {
    return fail("{}:{}: a value is larger than {} MiB, which is the limit", name, first_line + parser.mark.line,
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
                first_line + feed.lines + std::ranges::count(before, '\n'), problem);
  }
  std::string context;
  if (parser.context != nullptr) {
    context = fmt::format(" ({} at line {})", parser.context, first_line + parser.context_mark.line);
  }
  std::string cause(problem);
  if (problem.contains("cannot start any token")) {
    const auto found = static_cast<char>(*parser.buffer.pointer);
    cause = found == '\t' ? "a tab; indent with spaces"
                          : fmt::format("{} cannot start a value; remove it, or put the value in quotes", found);
  } else if (feed.last_read.contains("\xC2\xA0")) {
    context += "; the file has no-break spaces, which YAML takes for letters";
  }
  return fail("{}:{}: invalid YAML: {}{}", name, first_line + parser.problem_mark.line, cause, context);
}

}  // namespace

Result<> read_yaml(ByteStream& stream, std::uint32_t first_line, const DocumentSink& sink) {
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) {
    return fail("{}: out of memory", stream.name());
  }
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> parser_owner(&parser, &yaml_parser_delete);
  Feed feed{.stream = stream};
  yaml_parser_set_input(&parser, &feed_bytes, &feed);
  Builder builder(stream.name(), sink);
  while (true) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) {
      return syntax_error(parser, feed, first_line);
    }
    const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> event_owner(&event, &yaml_event_delete);
    if (event.type == YAML_STREAM_END_EVENT) {
      return {};
    }
    feed.since_event = 0;
    BERTH_TRY(builder.take(event, first_line + static_cast<std::uint32_t>(event.start_mark.line)));
  }
}

}  // namespace berth
