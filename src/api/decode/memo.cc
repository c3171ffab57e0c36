#include "api/decode/memo.h"

#include <algorithm>
#include <array>
#include <bit>

namespace berth::api {
namespace {

template <typename Number>
void append_number(std::string& out, Number number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(Number)>>(number);
  out.append(bytes.data(), bytes.size());
}

}  // namespace

bool MemoKeys::is_flawless(const Field& root) {
  return !root.reading_->error && root.reading_->warnings.empty() && root.reading_->objections.empty();
}

bool MemoKeys::suits(const Field& root) {
  constexpr Document::Index most_values = 8192;
  return root.type() == Document::Type::object && root.document().end(root.index()) - root.index() <= most_values &&
         root.reading_->visited == nullptr && is_flawless(root);
}

std::string_view MemoKeys::key_of(const Field& root) {
  buffer_.assign(1, root.is_applied() ? 'a' : 's');
  root.document().outline(root.index(), buffer_);
  const auto [entry, is_new] = outlines_.try_emplace(buffer_);
  outline_ = &entry->second;
  if (is_new) {
    outline_->serial = ++serials_;
    bytes_ += buffer_.size();
  }
  return spell_key(root);
}

std::string_view MemoKeys::spell_key(const Field& root) {
  buffer_.clear();
  append_number(buffer_, outline_->serial);
  for (const Document::Index distance : outline_->watched) {
    const std::string_view text = root.document().text(root.index() + distance);
    append_number(buffer_, static_cast<std::uint32_t>(text.size()));
    buffer_ += text;
  }
  return buffer_;
}

void MemoKeys::watch(const Field& root) {
  visited_.resize(std::max<std::size_t>(visited_.size(), root.document().size()));
  std::fill(visited_.begin() + root.index(), visited_.begin() + root.document().end(root.index()), false);
  root.reading_->visited = &visited_;
}

std::string_view MemoKeys::learn(const Field& root) {
  root.reading_->visited = nullptr;
  const Document& document = root.document();
  std::vector<Document::Index>& watched = outline_->watched;
  const std::size_t before = watched.size();
  for (const Document::Index distance : watched) {
    visited_[root.index() + distance] = false;
  }
  for (Document::Index value = root.index(); value < document.end(root.index()); ++value) {
    if (visited_[value] && document.type(value) != Document::Type::object &&
        document.type(value) != Document::Type::array) {
      watched.push_back(value - root.index());
    }
  }
  outline_->serial = watched.size() > before ? ++serials_ : outline_->serial;
  bytes_ += spell_key(root).size();
  return buffer_;
}

}  // namespace berth::api
