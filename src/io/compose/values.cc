#include "io/compose/values.h"

#include <algorithm>
#include <cmath>

#include "api/label_value.h"
#include "api/quantity.h"
#include "base/text.h"

namespace berth::compose {

using Type = api::Document::Type;

bool is_mapping(const Field& field) { return field.type() == Type::object; }

std::vector<Field> one_or_many(const Field& field) {
  if (field.type() == Type::array) {
    return field.list([](const Field& item) { return item; });
  }
  return field ? std::vector{field} : std::vector<Field>();
}

std::vector<Pair> read_pairs(const Field& field) {
  std::vector<Pair> pairs;
  if (is_mapping(field)) {
    for (const Field member : field.members()) {
      pairs.push_back({.key = std::string(member.key()),
                       .value = member ? std::optional(member.string()) : std::nullopt,
                       .field = member});
    }
    return pairs;
  }
  for (const Field item : field.items()) {
    const std::string text = item.required().string();
    const std::size_t equals = text.find('=');
    pairs.push_back({.key = text.substr(0, equals),
                     .value = equals != std::string::npos ? std::optional(text.substr(equals + 1)) : std::nullopt,
                     .field = item});
  }
  return pairs;
}

std::vector<std::string> read_names(const Field& field) {
  if (!is_mapping(field)) {
    return field.strings();
  }
  std::vector<std::string> names;
  for (const Field member : field.members()) {
    names.emplace_back(member.key());
  }
  return names;
}

std::optional<std::string> external_name(const Field& declared) {
  const Field external = declared["external"];
  if (!is_mapping(external) && !read_flag(external)) {
    return std::nullopt;
  }
  const Field name = is_mapping(external) ? external["name"] : declared["name"];
  return object_name(name ? name.text() : declared.key());
}

bool read_flag(const Field& field) {
  const std::string word = lower_case(field.text());
  const bool is_true = word == "true" || word == "yes" || word == "on" || word == "y";
  if (field && !is_true && word != "false" && word != "no" && word != "off" && word != "n") {
    field.fail("expected true or false");
  }
  return is_true;
}

std::optional<std::int64_t> read_count(const Field& field) {
  const std::optional<std::int64_t> count = parse_integer(field.text());
  if (field && (!count || *count < 0 || *count > INT32_MAX)) {
    field.fail(fmt::format("expected a whole number from 0 to {}", INT32_MAX));
    return std::nullopt;
  }
  return count;
}

std::string read_bytes(const Field& field) { return parse_bytes(field.text(), field); }

std::string parse_bytes(std::string_view size, const Field& field) {
  static constexpr std::string_view prefixes = "kmgtp";
  const std::string text = lower_case(size);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string_view unit = trimmed(std::string_view(text).substr(digits));
  const std::size_t power = unit.empty() ? 0 : prefixes.find(unit.front()) + 1;
  unit.remove_prefix(power > 0 ? 1 : 0);
  const double bytes = std::ldexp(parse_number(text.substr(0, digits)).value_or(-1), 10 * static_cast<int>(power));
  if (!field || bytes < 0 || bytes > 0x1p62 || (!unit.empty() && unit != "b" && (unit != "ib" || power == 0))) {
    if (field && text != "-1") {
      field.fail("expected a size such as 512m or 2gb");
    }
    return "";
  }
  return bytes < 1 ? "" : api::Quantity::from_units(static_cast<std::int64_t>(bytes)).to_string(true);
}

std::string read_cpus(const Field& field) {
  const double cpus = field ? parse_number(field.text()).value_or(-1) : 0;
  if (cpus < 0 || cpus > 1e9) {
    field.fail("expected a number of CPUs, such as 0.5");
    return "";
  }
  return cpus == 0 ? "" : api::Quantity::from_millis(std::max(1LL, std::llround(1000 * cpus))).to_string(false);
}

std::vector<std::string> read_words(const Field& field) {
  if (field.type() == Type::array) {
    return field.strings();
  }
  std::vector<std::string> words;
  char quote = '\0';
  bool is_escaped = false;
  bool is_in_word = false;
  for (const char letter : field.text()) {
    if (quote == '\0' && !is_escaped && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) {
      words.emplace_back();
    }
    const bool is_literal = std::exchange(is_escaped, false);
    if (!is_literal && letter == '\\' && quote != '\'') {
      is_escaped = true;
    } else if (!is_literal && (letter == '"' || letter == '\'') && (quote == '\0' || quote == letter)) {
      quote = quote == letter ? '\0' : letter;
    } else {
      words.back() += letter;
    }
  }
  if (quote != '\0') {
    field.fail("a quote is not closed");
  }
  return words;
}

void put(Json& object, const std::string& key, const Json& value) {
  if (value.is_string() ? !value.get_ref<const std::string&>().empty() : !value.empty() && value != false) {
    object[key] = value;
  }
}

std::string object_name(std::string_view text) {
  std::string name = api::label_value(lower_case(text));
  std::ranges::replace_if(name, [](char letter) { return letter == '.' || letter == '_'; }, '-');
  return name;
}

}  // namespace berth::compose
