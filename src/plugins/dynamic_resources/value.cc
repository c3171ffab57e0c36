#include "plugins/dynamic_resources/value.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace berth::plugins::devices {
namespace {

using expr::Op;
using Part = Place::Part;

template <typename Map>
std::set<std::string_view> keys_in(const Map& map, const std::optional<std::string>& domain) {
  std::set<std::string_view> keys;
  for (const auto& entry : map) {
    const std::string_view key = entry.first;
    const std::string_view own_domain = key.substr(0, key.find('/'));
    if (!domain || own_domain == *domain) {
      keys.insert(domain ? key.substr(own_domain.size() + 1) : own_domain);
    }
  }
  return keys;
}

Result<std::optional<Value>> value_of(const api::DeviceAttribute* attribute) {
  using enum api::DeviceAttribute::Type;
  if (attribute == nullptr) {
    return std::nullopt;
  }
  switch (attribute->type) {
    case integer:
      return Value(parse_integer(attribute->text).value_or(0));
    case boolean:
      return Value(attribute->text == "true");
    case text:
      return Value(attribute->text);
    default:
      if (std::optional<Version> parsed = Version::parse(attribute->text)) {
        return Value(std::move(*parsed));
      }
      return fail("\"{:.64}\" is not a semantic version", attribute->text);
  }
}

/// A long double holds every one of either type exactly.
std::optional<long double> number_in(const Value& value) {
  if (const auto* whole = value.as<std::int64_t>()) {
    return static_cast<long double>(*whole);
  }
  return value.as<double>() != nullptr ? std::optional<long double>(*value.as<double>()) : std::nullopt;
}

std::optional<std::partial_ordering> order_of(const Value& left, const Value& right) {
  const std::optional<long double> one = number_in(left);
  const std::optional<long double> other = number_in(right);
  if (one && other) {
    return *one <=> *other;
  }
  if (left.as<std::string>() != nullptr && right.as<std::string>() != nullptr) {
    return *left.as<std::string>() <=> *right.as<std::string>();
  }
  if (left.as<bool>() != nullptr && right.as<bool>() != nullptr) {
    return static_cast<int>(*left.as<bool>()) <=> static_cast<int>(*right.as<bool>());
  }
  return std::nullopt;
}

/// Nothing where it is an error to ask: Kubernetes' own two types refuse to be compared with any other.
std::optional<bool> are_equal(const Value& left, const Value& right) {
  if (const auto order = order_of(left, right)) {
    return std::is_eq(*order);
  }
  if (left.index() != right.index()) {
    return left.as<Amount>() != nullptr || left.as<Version>() != nullptr ? std::nullopt : std::optional(false);
  }
  if (const auto* list = left.as<List>()) {
    return std::ranges::equal(*list->items, *right.as<List>()->items,
                              [](const Value& a, const Value& b) { return are_equal(a, b) == true; });
  }
  if (const auto* amount = left.as<Amount>()) {
    return amount->millis == right.as<Amount>()->millis;
  }
  return *left.as<Version>() == *right.as<Version>();
}

/// How many values it is made of, so that nesting cannot make a comparison take for ever.
std::size_t weight_of(const Value& value) {
  std::size_t weight = 1 + (value.as<std::string>() != nullptr ? value.as<std::string>()->size() : 0);
  if (const auto* list = value.as<List>()) {
    for (const Value& item : *list->items) {
      weight += weight_of(item);
    }
  }
  return weight;
}

bool is_plain(const Value& value) { return value.as<Maybe>() == nullptr && value.as<Place>() == nullptr; }

Result<Value> whole_arithmetic(Op op, Wide left, Wide right) {
  if (right == 0 && (op == Op::divide || op == Op::remainder)) {
    return fail("{} by zero", op == Op::divide ? "division" : "modulus");
  }
  Wide exact = op == Op::add ? left + right : left - right;
  exact = op == Op::multiply ? left * right : exact;
  exact = op == Op::divide ? left / right : exact;
  exact = op == Op::remainder ? left % right : exact;
  return exact == saturate(exact) ? Result<Value>(saturate(exact)) : fail("integer overflow");
}

Result<Value> real_arithmetic(Op op, double left, double right) {
  switch (op) {
    case Op::add:
      return left + right;
    case Op::subtract:
      return left - right;
    case Op::multiply:
      return left * right;
    case Op::divide:
      return left / right;
    default:
      return no_overload();
  }
}

Result<Value> arithmetic(Op op, const Value& left, const Value& right) {
  if (left.index() != right.index()) {
    return no_overload();
  }
  if (const auto* whole = left.as<std::int64_t>()) {
    return whole_arithmetic(op, *whole, *right.as<std::int64_t>());
  }
  if (const auto* real = left.as<double>()) {
    return real_arithmetic(op, *real, *right.as<double>());
  }
  if (const auto* text = left.as<std::string>(); text != nullptr && op == Op::add) {
    return *text + *right.as<std::string>();
  }
  if (const auto* list = left.as<List>(); list != nullptr && op == Op::add) {
    std::vector<Value> both = *list->items;
    std::ranges::copy(*right.as<List>()->items, std::back_inserter(both));
    return list_of(std::move(both));
  }
  return no_overload();
}

}  // namespace

Result<Value> list_of(std::vector<Value> items) {
  if (!std::ranges::all_of(items, is_plain)) {
    return fail("berth has no lists of maps or of optional values");
  }
  Value list = List{std::make_shared<const std::vector<Value>>(std::move(items))};
  return weight_of(list) <= most_value_size ? Result<Value>(std::move(list))
                                            : fail("a list is larger than berth allows");
}

Result<List> elements_of(const Value& value) {
  const auto* place = value.as<Place>();
  if (place == nullptr || place->part == Part::whole) {
    return value.as<List>() != nullptr ? Result<List>(*value.as<List>()) : no_overload();
  }
  auto keys = std::make_shared<std::vector<Value>>();
  for (const std::string_view key : place->part == Part::attributes ? keys_in(place->device->attributes, place->domain)
                                                                    : keys_in(place->device->capacity, place->domain)) {
    keys->emplace_back(std::string(key));
  }
  return List{keys};
}

Result<std::optional<Value>> member_of(const Value& value, const std::string& key) {
  if (value.as<Place>() == nullptr) {
    return std::nullopt;
  }
  Place place = *value.as<Place>();
  if (place.part == Part::whole) {
    if (key == "allowMultipleAllocations") {
      return Value(place.device->allows_sharing);
    }
    if (key != "attributes" && key != "capacity") {
      return key == "driver" ? std::optional(Value(*place.driver)) : std::nullopt;
    }
    place.part = key == "attributes" ? Part::attributes : Part::capacity;
    return Value(place);
  }
  if (!place.domain) {  // A domain that the device lacks is an empty map.
    place.domain = key;
    return Value(std::move(place));
  }
  const std::string name = *place.domain + "/" + key;
  if (place.part == Part::attributes) {
    return value_of(place.device->attributes.find(name));
  }
  const api::Quantity* amount = place.device->capacity.find(name);
  return amount != nullptr ? std::optional(Value(Amount{amount->exact_millis()})) : std::nullopt;
}

Result<Value> index_into(const Value& value, const Value& key) {
  if (const auto* name = key.as<std::string>()) {
    const auto member = member_of(value, *name);
    BERTH_TRY(member);
    const std::optional<Value>& found = *member;
    return found ? Result<Value>(*found) : fail("no such key: {:.100}", *name);
  }
  const auto* list = value.as<List>();
  const auto* position = key.as<std::int64_t>();
  if (list == nullptr || position == nullptr) {
    return no_overload();
  }
  if (*position < 0 || *position >= std::ssize(*list->items)) {
    return fail("index out of bounds: {}", *position);
  }
  return (*list->items)[static_cast<std::size_t>(*position)];
}

Result<Value> combine(Op op, const Value& left, const Value& right) {
  if (!is_plain(left) || (op != Op::in && !is_plain(right))) {
    return fail("berth has no operators for maps or for optional values");
  }
  if (op == Op::in) {
    const Result<List> list = elements_of(right);
    BERTH_TRY(list);
    return std::ranges::any_of(*list->items, [&](const Value& item) { return are_equal(left, item) == true; });
  }
  if (op == Op::equal || op == Op::unequal) {
    const std::optional<bool> equal = are_equal(left, right);
    return equal || op == Op::unequal ? Result<Value>(equal.value_or(false) == (op == Op::equal)) : no_overload();
  }
  if (op < Op::less) {
    return arithmetic(op, left, right);
  }
  const std::optional<std::partial_ordering> order = order_of(left, right);
  if (!order || *order == std::partial_ordering::unordered) {
    return no_overload();
  }
  if (std::is_eq(*order)) {
    return op == Op::at_most || op == Op::at_least;
  }
  return std::is_lt(*order) == (op == Op::less || op == Op::at_most);
}

}  // namespace berth::plugins::devices
