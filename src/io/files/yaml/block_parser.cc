#include "io/files/yaml/block_parser.h"

#include <algorithm>
#include <deque>
#include <expected>

#include "io/files/yaml/block_line.h"
#include "io/files/yaml/libyaml_parser.h"

namespace berth::yaml {
namespace {

std::string_view without_return(std::string_view line) {
  return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
}

/// YAML also breaks lines at a lone carriage return, and at three characters of Unicode.
bool has_odd_break(std::string_view text) {
  for (std::size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    if (!text.substr(at).starts_with("\r\n")) {
      return true;
    }
  }
  return text.contains("\xC2\x85") || text.contains("\xE2\x80\xA8") || text.contains("\xE2\x80\xA9");
}

/// Whole lines at the start of the unread bytes.
struct Extent {
  std::size_t size = 0;
  std::uint32_t lines = 0;
  bool is_bare = true;  ///< All but the first line are blank, or comments in ASCII.
};

enum class Halt : std::uint8_t { cut_short, unsure };
using Entry = std::expected<Extent, Halt>;

/// Takes in the lines after `extent` that are blank, comments, or indented beyond `column`. The line after those must
/// be at hand, and start with an ordinary character.
Entry extend(std::string_view bytes, Extent extent, std::size_t column) {
  for (;; ++extent.lines) {
    const std::size_t first = bytes.find_first_not_of(' ', extent.size);
    if (first == std::string_view::npos) {
      return std::unexpected(Halt::cut_short);
    }
    const bool is_void = bytes[first] == '#' || bytes[first] == '\n' || bytes[first] == '\r';
    if (!is_void && first - extent.size <= column) {
      return is_printable(bytes[first]) ? Entry(extent) : std::unexpected(Halt::unsure);
    }
    const std::size_t end = bytes.find('\n', first);
    if (end == std::string_view::npos) {
      return std::unexpected(Halt::cut_short);
    }
    extent.is_bare = extent.is_bare && is_void &&
                     std::ranges::all_of(without_return(bytes.substr(first, end - first)), is_printable);
    extent.size = end + 1;
  }
}

class BlockParser {
 public:
  BlockParser(ByteStream& stream, std::uint32_t first_line, Composer& composer)
      : stream_(stream), composer_(composer), line_(first_line) {}

  Result<Handover> run() {
    constexpr std::size_t largest_entry = std::size_t{4} << 20U;
    for (std::string_view bytes = stream_.peek();;) {
      events_.clear();
      const Entry entry = parse_entry(bytes);
      if (entry) {
        for (const Event& event : events_) {
          BERTH_TRY(composer_.take(event));
        }
        line_ += entry->lines;
        stream_.consume(entry->size);
        bytes.remove_prefix(entry->size);
        continue;
      }
      const std::size_t had = bytes.size();
      if (entry.error() == Halt::cut_short && had <= largest_entry) {
        bytes = stream_.peek(had + 1);
      }
      if (bytes.size() <= had) {
        return handover();
      }
    }
  }

 private:
  struct Level {
    std::size_t column;
    std::uint32_t line;
    bool is_sequence;
  };

  static constexpr std::size_t any_column = std::string_view::npos;

  /// An entry is a line, with the lines that its value takes and the comments after it. If it can be parsed, the
  /// parser moves on and `events_` has its events. If not, nothing has changed.
  Entry parse_entry(std::string_view bytes) {
    const std::size_t end = bytes.find('\n');
    if (end == std::string_view::npos) {
      return std::unexpected(Halt::cut_short);
    }
    const std::string_view text = without_return(bytes.substr(0, end));
    const Extent first{.size = end + 1, .lines = 1};
    const BlockLine line = lex_line(text);
    if (!line.key && !line.lead.contains('-')) {
      return text == "---" ? start_document(bytes, first) : skip_comments(bytes);
    }
    const std::optional<std::size_t> kept = levels_kept_by(line);
    const std::size_t column = line.key ? line.lead.size() : line.lead.rfind('-');
    const bool is_open = line.value == BlockLine::Value::none;
    const Entry entry = extend(bytes, first, is_open ? any_column : column);
    if (!entry) {
      return entry;
    }
    const bool is_simple = entry->is_bare && line.value != BlockLine::Value::other;
    if (!kept || (!is_simple && (is_open || !parse_apart(bytes, *entry, column)))) {
      return std::unexpected(Halt::unsure);
    }
    close_levels(*kept);
    open_levels(line);
    is_simple ? add_simple(line) : void(events_.insert(events_.end(), apart_.begin(), apart_.end()));
    awaits_value_ = is_open;
    return entry;
  }

  static Entry skip_comments(std::string_view bytes, const Extent& from = {}) {
    const Entry comments = extend(bytes, from, any_column);
    return !comments || (comments->is_bare && comments->size > 0) ? comments : std::unexpected(Halt::unsure);
  }

  Entry start_document(std::string_view bytes, const Extent& marker) {
    const Entry entry = skip_comments(bytes, marker);
    if (entry && !open_.empty()) {
      close_levels(0);
      add(Event::Kind::document_end);
    }
    is_in_document_ = is_in_document_ || entry.has_value();
    return entry;
  }

  /// How many of the open collections the line is inside. Nothing if it does not line up with one.
  [[nodiscard]] std::optional<std::size_t> levels_kept_by(const BlockLine& line) const {
    const std::size_t column = line.indentation();
    const bool is_item = column < line.lead.size();
    if (open_.empty() || (awaits_value_ && column + (is_item ? 1 : 0) > open_.back().column)) {
      return open_.size();
    }
    for (std::size_t kept = open_.size(); kept > 0 && open_[kept - 1].column >= column; --kept) {
      if (open_[kept - 1].column == column && open_[kept - 1].is_sequence == is_item) {
        return kept;
      }
    }
    return std::nullopt;
  }

  void close_levels(std::size_t kept) {
    if (awaits_value_ && kept < open_.size()) {
      add_null();
    }
    for (; open_.size() > kept; open_.pop_back()) {
      add(Event::Kind::collection_end);
    }
  }

  void open_levels(const BlockLine& line) {
    for (std::size_t dash = line.lead.find('-'); dash != std::string_view::npos; dash = line.lead.find('-', dash + 1)) {
      enter(dash, true);
    }
    if (line.key) {
      enter(line.lead.size(), false);
    }
  }

  void enter(std::size_t column, bool is_sequence) {
    if (open_.empty() || open_.back().column != column || open_.back().is_sequence != is_sequence) {
      open_.push_back({.column = column, .line = line_, .is_sequence = is_sequence});
      add(is_sequence ? Event::Kind::sequence_start : Event::Kind::mapping_start);
    } else if (awaits_value_) {
      add_null();
    }
    awaits_value_ = false;
  }

  void add(Event::Kind kind) { events_.push_back({.kind = kind, .line = line_}); }

  void add(const SimpleScalar& scalar) {
    events_.push_back({.kind = Event::Kind::scalar, .line = line_, .text = scalar.text, .is_plain = scalar.is_plain});
  }

  /// For a key that has nothing under it.
  void add_null() {
    events_.push_back({.kind = Event::Kind::scalar, .line = key_line_, .is_plain = true});
    awaits_value_ = false;
  }

  void add_simple(const BlockLine& line) {
    if (line.key) {
      add(*line.key);
      key_line_ = line_;
    }
    if (line.value == BlockLine::Value::scalar) {
      add(line.scalar);
    } else if (line.value != BlockLine::Value::none) {
      add(line.value == BlockLine::Value::empty_mapping ? Event::Kind::mapping_start : Event::Kind::sequence_start);
      add(Event::Kind::collection_end);
    }
  }

  /// Has libyaml parse the entry as the only one of its collection, into `apart_`.
  bool parse_apart(std::string_view bytes, const Extent& entry, std::size_t column) {
    const std::string text = std::string(column, ' ').append(bytes.substr(column, entry.size - column));
    // A no-break space may be the cause of a later error, and the reader then says so.
    if (has_odd_break(text) || text.contains("\xC2\xA0")) {
      return false;
    }
    LibyamlParser parser(text);
    apart_.clear();
    texts_.clear();
    for (std::size_t depth = 0; std::optional<Event> event = parser.next();) {
      depth += event->kind == Event::Kind::mapping_start || event->kind == Event::Kind::sequence_start ? 1 : 0;
      depth -= event->kind == Event::Kind::collection_end ? 1 : 0;
      if (depth > api::limits::nesting) {  // libyaml's time grows with the square of it.
        return false;
      }
      event->line += line_;
      event->text = texts_.emplace_back(event->text);
      event->anchor = event->anchor.empty() ? std::string_view() : texts_.emplace_back(event->anchor);
      apart_.push_back(*event);
    }
    if (parser.has_failed()) {
      return false;
    }
    // The collection and the document are the enclosing text's.
    apart_.resize(apart_.size() - 2);
    apart_.erase(apart_.begin());
    // If its last value is left out, what follows the entry may be that value.
    const auto last = std::ranges::find_if(
        apart_.rbegin(), apart_.rend(), [](const Event& event) { return event.kind != Event::Kind::collection_end; });
    return last->kind != Event::Kind::scalar || !last->text.empty();
  }

  /// One line for each open collection, at its column, and one for a key that has no value yet.
  [[nodiscard]] Handover handover() const {
    Handover handover;
    if (is_in_document_) {
      handover.recap = "---\n";
      handover.lines.push_back(line_);
    }
    for (const Level& level : open_) {
      const bool has_value = &level == &open_.back();
      handover.recap.append(level.column, ' ').append(level.is_sequence ? "-" : "k:");
      handover.recap += has_value ? " ''\n" : "\n";
      handover.recap_events += (level.is_sequence ? 1U : 2U) + (has_value ? 1U : 0U);
      handover.lines.push_back(level.line);
    }
    if (awaits_value_) {
      handover.recap.append(open_.back().column, ' ').append("k:\n");
      ++handover.recap_events;
      handover.lines.push_back(key_line_);
    }
    handover.lines.push_back(line_);
    return handover;
  }

  ByteStream& stream_;
  Composer& composer_;
  std::uint32_t line_;
  std::vector<Level> open_;
  bool is_in_document_ = false;  ///< A --- has been read.
  bool awaits_value_ = false;    ///< The last entry was a key with nothing after it on its line.
  std::uint32_t key_line_ = 0;
  std::vector<Event> events_;
  std::vector<Event> apart_;
  std::deque<std::string> texts_;  ///< Of `apart_`.
};

}  // namespace

Result<Handover> parse_blocks(ByteStream& stream, std::uint32_t first_line, Composer& composer) {
  return BlockParser(stream, first_line, composer).run();
}

}  // namespace berth::yaml
