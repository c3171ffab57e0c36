#include "api/decode/values.h"

#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace berth::api {
namespace {

void check_label_key(const Field& field, std::string_view key) {
  if (field.is_applied() && !is_label_key(key)) {
    field.fail(
        fmt::format("\"{:.320}\" is not a valid key: use up to 63 letters, digits, '-', '_' and '.', after an optional "
                    "prefix such as example.com/",
                    key));
  }
}

std::string decode_label_value(const Field& field) {
  if (field.is_applied() && !is_label_value(field.text())) {
    field.fail(
        fmt::format("\"{:.80}\" is not a valid label value: use up to 63 letters, digits, '-', '_' and '.', with a "
                    "letter or digit at each end",
                    field.text()));
  }
  return field.string();
}

Requirement decode_requirement(const Field& field, bool for_nodes) {
  field.understand({"key", "operator", "values"});
  using enum Operator;
  const Field name = field["operator"].required();
  const auto op = for_nodes
                      ? name.choice<Operator>({{"In", in},
                                               {"NotIn", not_in},
                                               {"Exists", exists},
                                               {"DoesNotExist", does_not_exist},
                                               {"Gt", greater_than},
                                               {"Lt", less_than}})
                      : name.choice<Operator>(
                            {{"In", in}, {"NotIn", not_in}, {"Exists", exists}, {"DoesNotExist", does_not_exist}});
  const Field values = field["values"];
  Requirement requirement{
      .key = decode_label_key(field["key"]), .op = op.value_or(exists), .values = values.list(decode_label_value)};
  if (op == in || op == not_in) {
    if (requirement.values.empty()) {
      values.refuse(fmt::format("{} needs at least one value", name.text()));
    }
  } else if (op == greater_than || op == less_than) {
    if (requirement.values.size() != 1 || !parse_integer(requirement.values[0])) {
      values.refuse(fmt::format("{} needs exactly one value, a whole number in quotes", name.text()));
    }
  } else if (!requirement.values.empty()) {
    values.refuse(fmt::format("{} takes no values", name.text()));
  }
  std::ranges::sort(requirement.values);
  requirement.values.erase(std::unique(requirement.values.begin(), requirement.values.end()), requirement.values.end());
  return requirement;
}

std::optional<Effect> decode_effect(const Field& field) {
  return field.choice<Effect>({{"NoSchedule", Effect::no_schedule},
                               {"PreferNoSchedule", Effect::prefer_no_schedule},
                               {"NoExecute", Effect::no_execute}});
}

Toleration decode_toleration(const Field& field) {
  using enum Toleration::Comparison;
  field.understand({"key", "operator", "value", "effect", "tolerationSeconds"});
  const Field name = field["operator"];
  const auto comparison =
      name.choice<Toleration::Comparison>({{"Equal", equal}, {"Exists", equal}, {"Lt", less}, {"Gt", greater}});
  Toleration toleration{.key = field["key"].string(),
                        .value = field["value"].string(),
                        .effect = decode_effect(field["effect"]),
                        .seconds = field["tolerationSeconds"].integer(std::numeric_limits<std::int64_t>::min(),
                                                                      std::numeric_limits<std::int64_t>::max()),
                        .comparison = comparison.value_or(equal)};
  // An unknown operator is taken at its widest, so that it is no way round a policy.
  if (name.text() == "Exists" || (!comparison && !name.text().empty())) {
    if (!field["value"].text().empty()) {
      field["value"].refuse("must be empty with the operator Exists");
    }
    toleration.value.reset();
  } else if (toleration.key.empty()) {
    field["key"].refuse("is required unless the operator is Exists");
  } else if (toleration.comparison != equal && !parse_plain_integer(field["value"].string())) {
    field["value"].refuse(fmt::format("{} needs a whole number in quotes, with no leading zero", name.text()));
  }
  return toleration;
}

}  // namespace

std::string decode_label_key(const Field& field) {
  check_label_key(field, field.required().text());
  return field.string();
}

Labels decode_labels(const Field& field) {
  std::vector<Labels::Entry> entries;
  entries.reserve(field.members().size());
  for (const Field member : field.members()) {
    check_label_key(member, member.key());
    entries.emplace_back(member.key(), decode_label_value(member));
  }
  return Labels(std::move(entries));
}

std::vector<Requirement> decode_requirements(const Field& field, bool for_nodes) {
  return field.list([&](const Field& item) { return decode_requirement(item, for_nodes); });
}

std::optional<Selector> decode_selector(const Field& field) {
  if (!field) {
    return std::nullopt;
  }
  field.understand({"matchLabels", "matchExpressions"});
  Selector selector(decode_requirements(field["matchExpressions"], false));
  selector.add(Selector(decode_labels(field["matchLabels"])));
  return selector;
}

Quantity decode_quantity(const Field& field) {
  std::string_view text = field ? field.scalar() : "0";
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const auto quantity = Quantity::parse(text.substr(0, text.find_last_not_of(' ') + 1));
  if (!quantity) {
    field.fail(quantity.error().message);
  }
  return quantity.value_or(Quantity());
}

ResourceList decode_resource_list(const Field& field) {
  std::vector<ResourceList::Entry> entries;
  entries.reserve(field.members().size());
  for (const Field member : field.members()) {
    entries.emplace_back(member.key(), decode_quantity(member));
  }
  return ResourceList(std::move(entries));
}

std::optional<Time> parse_time(const std::string& text) {
  absl::Time time;
  const bool is_time = absl::ParseTime(absl::RFC3339_full, text, &time, nullptr);
  const Time seconds = absl::ToUnixSeconds(time);
  return is_time && seconds >= -last_time && seconds <= last_time ? std::optional(seconds) : std::nullopt;
}

std::string format_time(Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(time), absl::UTCTimeZone());
}

Time decode_time(const Field& field) {
  const std::string text = field.string();
  const std::optional<Time> time = text.empty() ? not_yet : parse_time(text);
  if (!time) {
    field.fail(fmt::format("\"{:.64}\" is not a time such as 2026-01-31T09:00:00Z", text));
  }
  return time.value_or(not_yet);
}

std::optional<std::chrono::milliseconds> parse_duration(const std::string& text) {
  absl::Duration duration;
  const bool is_valid =
      absl::ParseDuration(text, &duration) && duration >= absl::ZeroDuration() && duration <= absl::Hours(24 * 365);
  return is_valid ? std::optional(absl::ToChronoMilliseconds(duration)) : std::nullopt;
}

std::optional<std::chrono::milliseconds> decode_duration(const Field& field) {
  const auto duration = parse_duration(field.string());
  if (field && !duration) {
    field.fail("expected a duration such as 15s, 1m30s or, for two days, 48h");
  }
  return duration;
}

std::optional<double> decode_number(const Field& field, double least, double most) {
  if (!field) {
    return std::nullopt;
  }
  const std::optional<double> number = parse_number(field.scalar());
  if (!number || *number < least || *number > most) {
    field.fail(fmt::format("expected a number from {} to {}, found \"{:.64}\"", least, most, field.scalar()));
    return std::nullopt;
  }
  return number;
}

std::optional<IntOrPercent> decode_int_or_percent(const Field& field) {
  if (field.type() != Document::Type::string) {
    const auto count = field.int32(0);
    return count ? std::optional(IntOrPercent{.value = *count}) : std::nullopt;
  }
  const std::string_view text = field.text();
  const auto percent = text.ends_with('%') ? parse_integer(text.substr(0, text.size() - 1)) : std::nullopt;
  if (!percent || *percent < 0 || *percent > std::numeric_limits<std::int32_t>::max()) {
    field.fail(fmt::format("\"{:.64}\" is neither a count such as 1 nor a percentage such as \"25%\"", text));
    return std::nullopt;
  }
  return IntOrPercent{.value = *percent, .percent = true};
}

std::optional<bool> decode_preemption_policy(const Field& field) {
  return field.choice<bool>({{"PreemptLowerPriority", true}, {"Never", false}});
}

Taint decode_taint(const Field& field) {
  field.allow({"key", "value", "effect", "timeAdded"});
  return {.key = decode_label_key(field["key"]),
          .value = field["value"].string(),
          .effect = decode_effect(field["effect"].required()).value_or(Effect::no_schedule)};
}

Tolerations decode_tolerations(const Field& field) { return field.list(decode_toleration); }

}  // namespace berth::api
