#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth::api {

/// Limits on what berth reads, from a file or from the API server. docs/input.md states them.
namespace limits {
inline constexpr std::size_t nesting = 200;
inline constexpr std::size_t object_bytes = std::size_t{64} << 20U;
inline constexpr std::size_t object_values = 2'000'000;
}  // namespace limits

/// A tree of JSON values, each with the line that it came from. JSON and YAML are both read into this, so that one
/// decoder serves files and watches. Values lie in one array in the order written; a value's descendants follow it.
class Document {
 public:
  using Index = std::uint32_t;
  enum class Type : std::uint8_t { null, boolean, number, string, array, object };

  [[nodiscard]] Index size() const { return static_cast<Index>(values_.size()); }
  [[nodiscard]] std::size_t text_size() const { return text_.size(); }

  [[nodiscard]] Type type(Index value) const { return values_[value].type; }
  [[nodiscard]] std::uint32_t line(Index value) const { return values_[value].line; }
  /// The value's name in its object, or nothing in an array.
  [[nodiscard]] std::string_view key(Index value) const {
    return {text_.data() + values_[value].offset, values_[value].key_size};
  }
  /// A scalar's content: "true" or "false", a number's decimal spelling, or a string.
  [[nodiscard]] std::string_view text(Index value) const {
    return {text_.data() + values_[value].offset + values_[value].key_size, values_[value].text_size};
  }
  /// The index past the value and its descendants, which is that of its next sibling.
  [[nodiscard]] Index end(Index value) const { return value + values_[value].extent; }

  /// Appends a value. An array or object takes in all that is appended until it is closed.
  Index add(Type type, std::string_view key, std::string_view text, std::uint32_t line);
  void close(Index container) { values_[container].extent = size() - container; }
  /// Appends a copy of a value of another document, under `key`.
  Index copy(const Document& from, Index value, std::string_view key);
  /// Appends bytes that stand for all of a value but its scalars' texts, its lines and its own key.
  void outline(Index value, std::string& out) const;
  /// Drops `first` and all that follows it.
  void truncate(Index first);

 private:
  struct Value {
    Type type;
    std::uint32_t line;
    std::uint32_t extent;
    std::uint32_t offset;
    std::uint32_t key_size;
    std::uint32_t text_size;
  };

  std::vector<Value> values_;
  std::string text_;
};

}  // namespace berth::api
