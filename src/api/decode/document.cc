#include "api/decode/document.h"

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

void Document::copy(const Document& from, Index value, std::string_view key) {
  for (Index source = value; source < from.end(value); ++source) {
    const Index added =
        add(from.type(source), source == value ? key : from.key(source), from.text(source), from.line(source));
    values_[added].extent = from.values_[source].extent;
  }
}

void Document::truncate(Index first) {
  if (first < size()) {
    text_.resize(values_[first].offset);
    values_.resize(first);
  }
}

}  // namespace berth::api
