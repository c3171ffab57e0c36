#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "api/decode/field.h"
#include "api/objects.h"

/// Decoders for the small values that many kinds have in common. Errors go to the field's DecodeContext.
namespace berth::api {

/// Checks that the field is a label's key, such as a topologyKey.
std::string decode_label_key(const Field& field);
Labels decode_labels(const Field& field);
/// A list of matchExpressions. Gt and Lt are for nodes alone.
std::vector<Requirement> decode_requirements(const Field& field, bool for_nodes);
/// Nothing where the field is absent.
std::optional<Selector> decode_selector(const Field& field);
Quantity decode_quantity(const Field& field);
ResourceList decode_resource_list(const Field& field);
std::optional<Time> parse_time(const std::string& text);
std::string format_time(Time time);
Time decode_time(const Field& field);
/// A duration as Go writes it: "15s", "1m30s".
std::optional<std::chrono::milliseconds> parse_duration(const std::string& text);
std::optional<std::chrono::milliseconds> decode_duration(const Field& field);
/// A number that need not be whole.
std::optional<double> decode_number(const Field& field, double least, double most);
/// A count, or a string such as "25%".
std::optional<IntOrPercent> decode_int_or_percent(const Field& field);
/// Whether a preemptionPolicy allows preempting.
std::optional<bool> decode_preemption_policy(const Field& field);
Taint decode_taint(const Field& field);
Tolerations decode_tolerations(const Field& field);

}  // namespace berth::api
