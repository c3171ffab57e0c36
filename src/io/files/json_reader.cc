#include "io/files/json_reader.h"

#include <algorithm>
#include <array>

#include "api/decode/field.h"
#include "api/decode/json_parser.h"

namespace berth {
namespace {

constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

constexpr auto may_matter = [] {
  std::array<bool, 256> table{};
  for (const char byte : std::string_view("\"\\{}[]\n")) {
    table.at(static_cast<unsigned char>(byte)) = true;
  }
  return table;
}();

struct Quoting {
  bool is_in_string = false;
  bool is_escaped = false;

  /// Whether the next byte is part of a string.
  bool takes(char byte) {
    if (!is_in_string) {
      is_in_string = byte == '"';
      return is_in_string;
    }
    is_in_string = is_escaped || byte != '"';
    is_escaped = !is_escaped && byte == '\\';
    return true;
  }
};

/// Counts a byte that is in no string towards `depth`. See JsonReader::copy().
bool ends_copy(char byte, std::size_t& depth, bool at_lists) {
  if (byte == '{' || byte == '[') {
    ++depth;
    return depth > api::limits::nesting || (at_lists && depth == 2 && byte == '[');
  }
  return (byte == '}' || byte == ']') && --depth == 0;
}

/// Cuts a stream into its top-level objects and their items, by brackets alone. The parser judges all the rest.
class JsonReader {
 public:
  JsonReader(ByteStream& stream, std::uint32_t& line, const DocumentSink& sink)
      : stream_(stream), line_(line), sink_(sink) {}

  Result<> run() {
    for (skip_byte_order_mark(); at_object(); skip_byte_order_mark()) {
      BERTH_TRY(read_object());
      BERTH_TRY(skip_logs());
    }
    return {};
  }

 private:
  /// `kubectl cluster-info dump` prints each container's log between its lists.
  Result<> skip_logs() {
    constexpr std::string_view start = "==== START logs for container ";
    for (;;) {
      std::string_view ahead = stream_.peek(4096).substr(0, 4096);
      ahead.remove_prefix(std::min(ahead.size(), ahead.find_first_not_of(blanks)));
      if (!ahead.starts_with(start)) {
        return {};
      }
      const std::string_view subject = ahead.substr(start.size(), ahead.find_first_of("\r\n") - start.size());
      const std::string end = fmt::format("==== END logs for container {}", subject);
      skip_blanks();
      if (const std::uint32_t first_line = line_; !skip_past(end)) {
        return fail("{}:{}: the input ends inside a container's log; is it cut short?", stream_.name(), first_line);
      }
    }
  }

  /// Says whether the stream had the text.
  bool skip_past(std::string_view text) {
    for (std::string_view bytes = stream_.peek(text.size()); bytes.size() >= text.size();
         bytes = stream_.peek(text.size())) {
      const std::size_t found = bytes.find(text);
      const bool is_found = found != std::string_view::npos;
      const std::string_view passed = bytes.substr(0, is_found ? found + text.size() : bytes.size() - text.size() + 1);
      line_ += static_cast<std::uint32_t>(std::ranges::count(passed, '\n'));
      stream_.consume(passed.size());
      if (is_found) {
        return true;
      }
    }
    return false;
  }

  /// Files that were joined may each have begun with one.
  void skip_byte_order_mark() {
    const std::string_view ahead = stream_.peek(4096).substr(0, 4096);
    if (ahead.substr(std::min(ahead.size(), ahead.find_first_not_of(blanks))).starts_with(byte_order_mark)) {
      skip_blanks();
      stream_.consume(byte_order_mark.size());
    }
  }

  /// YAML's flow style opens with a brace too, but seldom quotes its keys. A // comment is a mistake made in JSON.
  bool at_object() {
    const std::string_view ahead = stream_.peek(4096).substr(0, 4096);
    const std::size_t brace = ahead.find_first_not_of(blanks);
    if (brace == std::string_view::npos || ahead[brace] != '{') {
      return false;
    }
    const std::size_t key = ahead.find_first_not_of(blanks, brace + 1);
    return key != std::string_view::npos && (ahead[key] == '"' || ahead[key] == '/');
  }

  /// The next byte that is not blank, which stays in the stream; zero at its end.
  char skip_blanks() {
    for (std::string_view bytes = stream_.peek(); !bytes.empty(); bytes = stream_.peek()) {
      const std::string_view blank = bytes.substr(0, bytes.find_first_not_of(blanks));
      line_ += static_cast<std::uint32_t>(std::ranges::count(blank, '\n'));
      stream_.consume(blank.size());
      if (blank.size() < bytes.size()) {
        return bytes[blank.size()];
      }
    }
    return '\0';
  }

  /// Moves bytes to `text` until the brackets, of which `depth` are open, have all closed. It stops early, with one
  /// still open, after a bracket that opens a list in a top-level object, if `at_lists`.
  Result<> copy(std::string& text, std::size_t& depth, bool at_lists) {
    Quoting quoting;
    for (bool done = false; !done;) {
      const std::string_view bytes = stream_.peek();
      if (bytes.empty()) {
        return fail(
            "{}:{}: invalid JSON: the input ends inside an object; is it cut short, or a quote or bracket missing?",
            stream_.name(), line_);
      }
      std::size_t count = 0;
      while (count < bytes.size() && !done) {
        const char byte = bytes[count++];
        if (!may_matter[static_cast<unsigned char>(byte)]) {
          quoting.is_escaped = false;
          continue;
        }
        line_ += byte == '\n' ? 1 : 0;
        done = !quoting.takes(byte) && ends_copy(byte, depth, at_lists);
      }
      text.append(bytes.substr(0, count));
      stream_.consume(count);
      if (depth > api::limits::nesting) {
        return fail("{}:{}: nested more than {} levels deep, which is the limit", stream_.name(), line_,
                    api::limits::nesting);
      }
      if (text.size() > api::limits::object_bytes) {
        return fail("{}:{}: an object is larger than {} MiB, which is the limit", stream_.name(), line_,
                    api::limits::object_bytes >> 20U);
      }
    }
    return {};
  }

  Result<> parse(std::string_view text, std::uint32_t first_line) {
    if (const auto parsed = parser_.parse(text, first_line, document_); !parsed) {
      return fail("{}:{}: {}", stream_.name(), parsed.error().line, parsed.error().cause);
    }
    return {};
  }

  /// Whether `shell_`, which ends in an opening bracket, is at the start of its items.
  [[nodiscard]] bool at_items() const {
    const std::string_view text(shell_);
    return text.substr(0, text.find_last_not_of(" \t\r\n:", text.size() - 2) + 1).ends_with("\"items\"");
  }

  Result<> read_object() {
    skip_blanks();
    const std::uint32_t first_line = line_;
    shell_.clear();
    std::size_t depth = 0;
    BERTH_TRY(copy(shell_, depth, true));
    while (depth > 0) {
      const bool is_list = at_items();
      if (is_list) {
        BERTH_TRY(parse(shell_ + "]}", first_line));
        BERTH_TRY(read_items());
      }
      BERTH_TRY(copy(shell_, depth, !is_list));
    }
    BERTH_TRY(parse(shell_, first_line));
    return sink_(document_, 0, {});
  }

  /// Reads as many items as are objects, and leaves what follows them, normally the closing bracket, in the stream.
  Result<> read_items() {
    api::DecodeContext so_far{.document = document_};
    const ListHeader header{.kind = so_far.object()["kind"].string(),
                            .api_version = so_far.object()["apiVersion"].string()};
    while (skip_blanks() == '{') {
      const std::uint32_t first_line = line_;
      std::size_t depth = 0;
      item_.clear();
      BERTH_TRY(copy(item_, depth, false));
      BERTH_TRY(parse(item_, first_line));
      if (!header.explains(document_, 0)) {
        shell_ += item_;  // This and the later ones wait for the rest of the list.
        return {};
      }
      BERTH_TRY(sink_(document_, 0, header));
      const char next = skip_blanks();
      stream_.consume(next == ',' ? 1 : 0);
      if (next == ',' ? skip_blanks() == ']' : next != ']' && next != '\0') {
        return fail("{}:{}: invalid JSON: {}", stream_.name(), line_,
                    next == ',' ? "a comma after the last item" : "expected a comma between items");
      }
    }
    return {};
  }

  ByteStream& stream_;
  std::uint32_t& line_;
  const DocumentSink& sink_;
  api::JsonParser parser_;
  api::Document document_;
  std::string shell_;  ///< The top-level object without the items that have been handed over.
  std::string item_;
};

}  // namespace

Result<> read_json(ByteStream& stream, std::uint32_t& line, const DocumentSink& sink) {
  return JsonReader(stream, line, sink).run();
}

}  // namespace berth
