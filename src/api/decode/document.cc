#include "api/decode/document.h"

#include <cstring>
#include <span>
#include <utility>

namespace berth::api {

Document::Index Document::add(Type type, std::string_view key, std::string_view text, std::uint32_t line) {
  values_.push_back({.type = type,
                     .line = line,
                     .extent = 1,
                     .offset = static_cast<std::uint32_t>(text_.size()),
                     .key_size = static_cast<std::uint32_t>(key.size()),
                     .text_size = static_cast<std::uint32_t>(text.size())});
  text_.append(key).append(text);
  return size() - 1;
}

Document::Index Document::copy(const Document& from, Index value, std::string_view key) {
  const Index first = add(from.type(value), key, from.text(value), from.line(value));
  const Index past = from.end(value);
  values_[first].extent = past - value;
  if (past - value > 1) {  // The texts of its descendants lie together too.
    const std::uint32_t begin = from.values_[value + 1].offset;
    const std::size_t end = past < from.size() ? from.values_[past].offset : from.text_.size();
    values_.insert(values_.end(), from.values_.begin() + value + 1, from.values_.begin() + past);
    for (Value& added : std::span(values_).subspan(first + 1)) {
      added.offset += static_cast<std::uint32_t>(text_.size()) - begin;
    }
    text_.append(from.text_, begin, end - begin);
  }
  return first;
}

void Document::outline(Index value, std::string& out) const {
  const std::span<const Value> inner = std::span(values_).subspan(value + 1, values_[value].extent - 1);
  std::size_t length = out.size();
  std::size_t needed = length;
  for (const Value& one : inner) {
    needed += sizeof(std::uint64_t) + one.key_size;
  }
  out.resize(needed);
  for (const Value& one : inner) {
    const std::uint64_t header =
        (std::uint64_t{one.key_size} << 32U) | (one.extent << 3U) | std::to_underlying(one.type);
    std::memcpy(&out[length], &header, sizeof(header));
    std::memcpy(&out[length + sizeof(header)], &text_[one.offset], one.key_size);
    length += sizeof(header) + one.key_size;
  }
}

void Document::truncate(Index first) {
  if (first < size()) {
    text_.resize(values_[first].offset);
    values_.resize(first);
  }
}

}  // namespace berth::api
