#include <algorithm>
#include <array>

#include "api/selector.h"
#include "base/text.h"

namespace berth::api {
namespace {

std::string trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(' ') + 1));
}

/// berth writes an empty value in quotes, so it reads one so too.
std::string value_of(std::string_view text) { return trimmed(text) == "\"\"" ? "" : trimmed(text); }

bool is_valid(const Requirement& requirement) {
  const bool compares = requirement.op == Operator::greater_than || requirement.op == Operator::less_than;
  return is_label_key(requirement.key) && std::ranges::all_of(requirement.values, is_label_value) &&
         (!compares || parse_integer(requirement.values.front()));
}

/// An operator that is not understood ends up in the key or a value, where it is not valid.
Requirement read_requirement(const std::string& text) {
  using enum Operator;
  static constexpr auto lists = std::to_array<std::pair<std::string_view, Operator>>({{" in", in}, {" notin", not_in}});
  static constexpr auto signs = std::to_array<std::pair<std::string_view, Operator>>(
      {{"!=", not_in}, {"==", in}, {"=", in}, {">", greater_than}, {"<", less_than}});
  const std::size_t open = text.find('(');
  const std::string head = trimmed(text.substr(0, open));
  for (const auto& [word, op] : lists) {
    if (open != std::string::npos && text.ends_with(')') && head.ends_with(word)) {
      Requirement requirement{.key = trimmed(head.substr(0, head.size() - word.size())), .op = op};
      std::ranges::transform(split(text.substr(open + 1, text.size() - open - 2), ","),
                             std::back_inserter(requirement.values), value_of);
      std::ranges::sort(requirement.values);
      return requirement;
    }
  }
  for (const auto& [sign, op] : signs) {
    if (const std::size_t at = text.find(sign); at != std::string::npos) {
      return {.key = trimmed(text.substr(0, at)), .op = op, .values = {value_of(text.substr(at + sign.size()))}};
    }
  }
  return text.starts_with('!') ? Requirement{.key = trimmed(text.substr(1)), .op = does_not_exist}
                               : Requirement{.key = text, .op = exists};
}

}  // namespace

Result<Selector> parse_selector(std::string_view text) {
  std::vector<std::string> parts(1);
  bool is_in_list = false;
  for (const char letter : text) {
    is_in_list = letter == '(' || (is_in_list && letter != ')');
    if (letter == ',' && !is_in_list) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  constexpr std::size_t longest = 4096;
  constexpr std::size_t most_requirements = 32;
  if (text.size() > longest || parts.size() > most_requirements) {
    return fail("a selector may have {} requirements and {} bytes", most_requirements, longest);
  }
  Selector selector;
  for (const std::string& part : parts) {
    Requirement requirement = read_requirement(trimmed(part));
    if (!is_valid(requirement)) {
      return fail("\"{:.320}\" is not a requirement such as tier=web, zone in (a,b) or !spot", part);
    }
    selector.add(std::move(requirement));
  }
  return selector;
}

}  // namespace berth::api
