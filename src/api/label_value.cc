#include "api/label_value.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/stable_hash.h"

namespace berth::api {

std::string label_value(std::string text) {
  constexpr std::size_t longest = 63;
  const std::uint64_t hash = stable_hash(0, text) >> 32U;
  const auto is_alphanumeric = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  std::ranges::replace_if(
      text, [&](char letter) { return !is_alphanumeric(letter) && letter != '-' && letter != '_'; }, '.');
  text = text.size() > longest ? fmt::format("{:.54}-{:08x}", text, hash) : text;
  text.erase(text.begin(), std::ranges::find_if(text, is_alphanumeric));
  return text.substr(0, text.find_last_not_of("-_.") + 1);
}

}  // namespace berth::api
