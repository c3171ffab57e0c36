#include "plugins/dynamic_resources/functions.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace berth::plugins::devices {
namespace {

using Whole = std::int64_t;
using Outcome = Result<Value>;

/// One letter for each of Value's types, in their order. In a signature, A is a string of ASCII and * is anything.
constexpr std::string_view type_letters = "bidslmqvp";

struct Function {
  std::string_view name;  ///< With a dot before it for a method.
  std::string_view signature;
  Outcome (*run)(const Call&);
};

bool is_of_type(const Value& value, char letter) {
  if (const auto* text = value.as<std::string>(); text != nullptr && letter == 'A') {
    return std::ranges::all_of(*text, [](unsigned char one) { return one < 0x80U; });
  }
  return letter == '*' || letter == type_letters[value.index()];
}

Outcome size_of(const Call& call) {
  if (const auto* text = call.arguments[0].as<std::string>()) {
    return Whole{std::ranges::count_if(*text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80U; })};
  }
  const Result<List> list = elements_of(call.arguments[0]);
  BERTH_TRY(list);
  return Whole{std::ssize(*list->items)};
}

/// The first match, if there is one.
Result<std::optional<std::string>> search(const Call& call) {
  constexpr std::size_t most_kept = 32;
  if (call.patterns.size() > most_kept) {
    call.patterns.clear();
  }
  std::shared_ptr<const RE2>& pattern = call.patterns[call.at(1)];
  pattern = pattern ? pattern : std::make_shared<const RE2>(call.at(1), RE2::Quiet);
  if (!pattern->ok()) {
    return fail("error parsing regexp: {:.200}", pattern->error());
  }
  re2::StringPiece match;
  return pattern->Match(call.at(0), 0, call.at(0).size(), RE2::UNANCHORED, &match, 1)
             ? std::optional(std::string(match))
             : std::nullopt;
}

Outcome matches(const Call& call) {
  const auto found = search(call);
  BERTH_TRY(found);
  return found->has_value();
}

Outcome find(const Call& call) {
  const auto found = search(call);
  BERTH_TRY(found);
  return found->value_or("");
}

Outcome slice_of(const std::string& text, Whole begin, Whole end) {
  if (begin < 0 || begin > end || end > std::ssize(text)) {
    return fail("index out of range: {}", begin < 0 || begin > std::ssize(text) ? begin : end);
  }
  return text.substr(static_cast<std::size_t>(begin), static_cast<std::size_t>(end - begin));
}

Outcome char_at(const Call& call) {
  const Whole at = call.at<Whole>(1);
  return slice_of(call.at(0), at, at < std::ssize(call.at(0)) ? at + 1 : at);
}

Outcome split_text(const Call& call) {
  const std::vector<std::string> parts =
      call.at(0).empty() && call.at(1).empty() ? std::vector<std::string>() : split(call.at(0), call.at(1));
  return list_of({parts.begin(), parts.end()});
}

Outcome replace(const Call& call) {
  if (call.at(1).empty() || call.at(0).size() * call.at(2).size() > most_value_size) {
    return fail("berth does not replace an empty string, or with one so long");
  }
  return absl::StrReplaceAll(call.at(0), {{call.at(1), call.at(2)}});
}

Outcome join(const Call& call) {
  const std::vector<Value>& items = *call.at<List>(0).items;
  std::string joined;
  for (const Value& item : items) {
    if (item.as<std::string>() == nullptr || joined.size() > most_value_size) {
      return fail("join needs a list of strings, and a result that is not too long");
    }
    joined += (&item != items.data() && call.arguments.size() > 1 ? call.at(1) : "") + *item.as<std::string>();
  }
  return joined;
}

Outcome to_whole(const Call& call) {
  const std::optional<Whole> number = parse_integer(call.at(0));
  return number ? Outcome(*number) : fail("type conversion error from 'string' to 'int'");
}

Outcome truncate(const Call& call) {
  const double number = call.at<double>(0);
  return std::abs(number) < 0x1p63 ? Outcome(static_cast<Whole>(number)) : fail("integer overflow");
}

Outcome to_real(const Call& call) {
  const std::optional<double> number = parse_number(call.at(0));
  return number ? Outcome(*number) : fail("type conversion error from 'string' to 'double'");
}

Outcome to_quantity(const Call& call) {
  const std::string& text = call.at(0);
  const bool is_negative = text.starts_with('-');
  const Result<api::Quantity> amount = api::Quantity::parse(std::string_view(text).substr(is_negative ? 1 : 0));
  BERTH_TRY(amount);
  return Amount{is_negative ? -amount->exact_millis() : amount->exact_millis()};
}

Outcome to_version(const Call& call) {
  const std::optional<Version> version = Version::parse(call.at(0), call.arguments.size() > 1 && call.at<bool>(1));
  return version ? Outcome(*version) : fail("\"{:.64}\" is not a semantic version", call.at(0));
}

Outcome as_integer(const Call& call) {
  const Wide millis = call.at<Amount>(0).millis;
  return millis % 1000 == 0 ? Outcome(saturate(millis / 1000)) : fail("cannot convert value to integer");
}

Whole sign_of(std::strong_ordering order) {
  return Whole{std::is_gt(order) ? 1 : 0} - Whole{std::is_lt(order) ? 1 : 0};
}

Whole compare(const Call& call) {
  return sign_of(call.arguments[0].as<Amount>() != nullptr ? call.at<Amount>(0).millis <=> call.at<Amount>(1).millis
                                                           : call.at<Version>(0) <=> call.at<Version>(1));
}

Outcome compare_to(const Call& call) { return compare(call); }
Outcome is_greater(const Call& call) { return compare(call) > 0; }
Outcome is_less(const Call& call) { return compare(call) < 0; }
Outcome same(const Call& call) { return call.arguments[0]; }

template <int sign>
Outcome add(const Call& call) {
  const auto* other = call.arguments[1].as<Amount>();
  const Wide sum =
      call.at<Amount>(0).millis + (sign * (other != nullptr ? other->millis : Wide{1000} * call.at<Whole>(1)));
  return sum / 1000 == saturate(sum / 1000) ? Outcome(Amount{sum}) : fail("a quantity is larger than berth allows");
}

template <Outcome (*convert)(const Call&)>
Outcome succeeds(const Call& call) {
  return convert(call).has_value();
}

template <std::size_t position>
Outcome number_of(const Call& call) {
  return call.at<Version>(0).numbers[position];
}

Outcome or_value(const Call& call) { return call.at<Maybe>(0).value ? *call.at<Maybe>(0).value : call.arguments[1]; }

constexpr auto functions = std::to_array<Function>({
    {"size", "*", size_of},
    {".size", "*", size_of},
    {"int", "i", same},
    {"int", "s", to_whole},
    {"int", "d", truncate},
    {"double", "d", same},
    {"double", "s", to_real},
    {"double", "i", [](const Call& call) -> Outcome { return static_cast<double>(call.at<Whole>(0)); }},
    {"string", "s", same},
    {"string", "i", [](const Call& call) -> Outcome { return std::to_string(call.at<Whole>(0)); }},
    {"string", "b", [](const Call& call) -> Outcome { return std::string(call.at<bool>(0) ? "true" : "false"); }},
    {".contains", "ss", [](const Call& call) -> Outcome { return call.at(0).contains(call.at(1)); }},
    {".startsWith", "ss", [](const Call& call) -> Outcome { return call.at(0).starts_with(call.at(1)); }},
    {".endsWith", "ss", [](const Call& call) -> Outcome { return call.at(0).ends_with(call.at(1)); }},
    {"matches", "ss", matches},
    {".matches", "ss", matches},
    {".find", "ss", find},
    {".lowerAscii", "s", [](const Call& call) -> Outcome { return lower_case(call.at(0)); }},
    {".upperAscii", "s", [](const Call& call) -> Outcome { return absl::AsciiStrToUpper(call.at(0)); }},
    {".trim", "A", [](const Call& call) -> Outcome { return std::string(trimmed(call.at(0))); }},
    {".indexOf", "AA", [](const Call& call) -> Outcome { return static_cast<Whole>(call.at(0).find(call.at(1))); }},
    {".lastIndexOf", "AA",
     [](const Call& call) -> Outcome { return static_cast<Whole>(call.at(0).rfind(call.at(1))); }},
    {".charAt", "Ai", char_at},
    {".substring", "Ai",
     [](const Call& call) { return slice_of(call.at(0), call.at<Whole>(1), std::ssize(call.at(0))); }},
    {".substring", "Aii", [](const Call& call) { return slice_of(call.at(0), call.at<Whole>(1), call.at<Whole>(2)); }},
    {".split", "AA", split_text},
    {".replace", "sss", replace},
    {".join", "l", join},
    {".join", "ls", join},
    {"quantity", "s", to_quantity},
    {"isQuantity", "s", succeeds<to_quantity>},
    {"sign", "q", [](const Call& call) -> Outcome { return sign_of(call.at<Amount>(0).millis <=> 0); }},
    {".asInteger", "q", as_integer},
    {".isInteger", "q", succeeds<as_integer>},
    {".asApproximateFloat", "q",
     [](const Call& call) -> Outcome { return static_cast<double>(call.at<Amount>(0).millis) / 1000; }},
    {".add", "qq", add<1>},
    {".add", "qi", add<1>},
    {".sub", "qq", add<-1>},
    {".sub", "qi", add<-1>},
    {".compareTo", "qq", compare_to},
    {".compareTo", "vv", compare_to},
    {".isGreaterThan", "qq", is_greater},
    {".isGreaterThan", "vv", is_greater},
    {".isLessThan", "qq", is_less},
    {".isLessThan", "vv", is_less},
    {"semver", "s", to_version},
    {"semver", "sb", to_version},
    {"isSemver", "s", succeeds<to_version>},
    {"isSemver", "sb", succeeds<to_version>},
    {".major", "v", number_of<0>},
    {".minor", "v", number_of<1>},
    {".patch", "v", number_of<2>},
    {".hasValue", "m", [](const Call& call) -> Outcome { return call.at<Maybe>(0).value != nullptr; }},
    {".orValue", "m*", or_value},
});

bool is_named(const Function& function, std::string_view name, bool is_method) {
  return function.name.starts_with('.') == is_method && function.name.substr(is_method ? 1 : 0) == name;
}

}  // namespace

bool is_function(std::string_view name, bool is_method, std::size_t arguments) {
  return std::ranges::any_of(functions, [&](const Function& one) {
    return is_named(one, name, is_method) && one.signature.size() == arguments;
  });
}

Result<Value> call_function(std::string_view name, bool is_method, const Call& call) {
  for (const Function& function : functions) {
    if (is_named(function, name, is_method) && std::ranges::equal(call.arguments, function.signature, is_of_type)) {
      return function.run(call);
    }
  }
  return fail("no such overload: {}", name);
}

}  // namespace berth::plugins::devices
