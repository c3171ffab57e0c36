#include "sim/autoscalers/karpenter/objects.h"

#include "api/decode/pod.h"
#include "api/decode/values.h"
#include "base/text.h"

namespace berth::karpenter {
namespace {

using api::Field;

Requirement decode_requirement(const Field& field) {
  using enum api::Operator;
  field.allow({"key", "operator", "values", "minValues"});
  const Field name = field["operator"].required();
  const auto op = name.choice<api::Operator>({{"In", in},
                                              {"NotIn", not_in},
                                              {"Exists", exists},
                                              {"DoesNotExist", does_not_exist},
                                              {"Gt", greater_than},
                                              {"Lt", less_than},
                                              {"Gte", greater_than},
                                              {"Lte", less_than}});
  api::Requirement rule{
      .key = api::decode_label_key(field["key"]), .op = op.value_or(exists), .values = field["values"].strings()};
  if (op == greater_than || op == less_than) {
    const std::optional<std::int64_t> bound = rule.values.size() == 1 ? parse_integer(rule.values[0]) : std::nullopt;
    if (!bound || *bound < 0 || *bound == INT64_MAX) {
      field["values"].fail(fmt::format("{} needs exactly one value, a whole number in quotes", name.text()));
    } else if (name.text().ends_with('e')) {
      rule.values = {std::to_string(*bound + (op == less_than ? 1 : -1))};
    }
  } else if (op == in && rule.values.empty()) {
    field["values"].refuse("In needs at least one value");
  }
  std::ranges::sort(rule.values);
  constexpr std::int32_t most_min_values = 50;
  const auto min_values = static_cast<std::size_t>(field["minValues"].int32(1, most_min_values).value_or(0));
  if (op == in && rule.values.size() < min_values) {
    field["minValues"].refuse("it is more than the number of values");
  }
  return {.rule = std::move(rule), .min_values = min_values};
}

api::Selector decode_rules(const Field& requirements) {
  return api::Selector(requirements.list([](const Field& one) { return decode_requirement(one).rule; }));
}

Budget decode_disruption_budget(const Field& field) {
  field.allow({"nodes", "reasons", "schedule", "duration"});
  const std::string_view nodes = field["nodes"] ? field["nodes"].scalar() : "10%";
  const bool is_percent = nodes.ends_with('%');
  const std::optional<std::int64_t> count = parse_integer(nodes.substr(0, nodes.size() - (is_percent ? 1 : 0)));
  if (!count || *count < 0 || *count > (is_percent ? 100 : INT32_MAX)) {
    field["nodes"].fail("expected a number of nodes, or a percentage such as 10%");
  }
  if (static_cast<bool>(field["schedule"]) != static_cast<bool>(field["duration"])) {
    field.refuse("schedule and duration must be given together");
  }
  return {.nodes = {.value = count.value_or(0), .percent = is_percent},
          .reasons = field["reasons"].strings(),
          .schedule = field["schedule"].string(),
          .duration = api::decode_duration(field["duration"]).value_or(std::chrono::milliseconds())};
}

void decode_disruption(const Field& field, NodePool& pool) {
  const Field policy = field["consolidationPolicy"];
  if (policy.is_applied()) {
    std::ignore = policy.choice<int>({{"WhenEmpty", 0}, {"WhenEmptyOrUnderutilized", 0}, {"WhenUnderutilized", 0}});
  }
  pool.only_when_empty = policy && !policy.text().ends_with("Underutilized");
  if (const Field after = field["consolidateAfter"]; after.scalar() != "Never") {
    pool.consolidate_after =
        std::chrono::ceil<std::chrono::seconds>(api::decode_duration(after).value_or(std::chrono::milliseconds()))
            .count();
  }
  pool.budgets = field["budgets"] ? field["budgets"].list(decode_disruption_budget)
                                  : std::vector{Budget{.nodes = {.value = 10, .percent = true}}};
}

/// Why the object's Ready condition is not True. Empty if it is, or if it has none.
std::string why_not_ready(const Field& object) {
  const Field ready = api::condition(object["status"], "Ready");
  return !ready || ready["status"].text() == "True"
             ? ""
             : fmt::format("{:.200}", ready["message"] ? ready["message"].text() : "its Ready condition is not True");
}

void validate(const Field& spec, const NodePool& pool) {
  if (pool.replicas && spec["weight"]) {
    spec["weight"].refuse("a static NodePool has no weight");
  }
  if (pool.replicas && pool.limits.size() > (pool.limits.contains("nodes") ? 1U : 0U)) {
    spec["limits"].refuse("a static NodePool can limit only nodes");
  }
  for (const Field one : spec["template"]["spec"]["requirements"].items()) {
    if (const std::string_view key = one["key"].text(); key == api::node_pool_label || key == api::hostname_label) {
      one["key"].refuse(fmt::format("the label {} is restricted", key));
    }
  }
}

api::Object decode_node_pool(const Field& object, api::Meta meta, api::Pool& /*pool*/) {
  const Field spec = object["spec"].required();
  const Field claim = spec["template"].required()["spec"];
  if (object["apiVersion"].text() == "karpenter.sh/v1") {
    spec.allow({"template", "disruption", "limits", "weight", "replicas"});
    spec["template"].allow({"metadata", "spec"});
    spec["disruption"].allow({"consolidationPolicy", "consolidateAfter", "budgets"});
    claim.allow({"requirements", "taints", "startupTaints", "nodeClassRef", "expireAfter", "terminationGracePeriod"});
  }
  const Field metadata = spec["template"]["metadata"];
  const Field node_class = claim["nodeClassRef"];
  NodePool pool{.meta = std::move(meta),
                .labels = api::decode_labels(metadata["labels"]),
                .requirements = claim["requirements"].list(decode_requirement),
                .taints = claim["taints"].list(api::decode_taint),
                .startup_taints = claim["startupTaints"].list(api::decode_taint),
                .node_class = {.group = node_class["group"].string(),
                               .kind = node_class["kind"].string(),
                               .name = node_class["name"].string()},
                .expire_after = claim["expireAfter"].string(),
                .termination_grace_period = claim["terminationGracePeriod"].string(),
                .do_not_disrupt = metadata["annotations"][api::do_not_disrupt_annotation].scalar() == "true",
                .limits = api::decode_resource_list(spec["limits"]),
                .weight = spec["weight"].int32(0, 100).value_or(0),
                .replicas = spec["replicas"].int32(0),
                .not_ready = object.is_applied() ? "" : why_not_ready(object)};
  decode_disruption(spec["disruption"], pool);
  validate(spec, pool);
  return pool;
}

void make_pool_safe(NodePool& pool, const api::FieldError& problem) { pool.not_ready = problem.to_string(); }

api::Object decode_node_claim(const Field& object, api::Meta meta, api::Pool& /*pool*/) {
  const Field status = object["status"];
  // A launched claim's labels say all, and its requirements may list hundreds of types.
  return NodeClaim{
      .meta = std::move(meta),
      .requirements = status["allocatable"] ? api::Selector() : decode_rules(object["spec"]["requirements"]),
      .startup_taints = object["spec"]["startupTaints"].list(api::decode_taint),
      .node_name = status["nodeName"].string(),
      .allocatable = api::decode_resource_list(status["allocatable"]),
      .capacity = api::decode_resource_list(status["capacity"]),
      .is_initialized = api::condition(status, "Initialized")["status"].text() == "True",
      .is_drifted = api::condition(status, "Drifted")["status"].text() == "True"};
}

api::Object decode_node_overlay(const Field& object, api::Meta meta, api::Pool& /*pool*/) {
  const Field spec = object["spec"].required();
  spec.allow({"requirements", "price", "priceAdjustment", "capacity", "weight"});
  NodeOverlay overlay{.meta = std::move(meta),
                      .requirements = decode_rules(spec["requirements"]),
                      .capacity = api::decode_resource_list(spec["capacity"]),
                      .weight = spec["weight"].int32(0).value_or(0),
                      .is_rejected = !object.is_applied() && !why_not_ready(object).empty()};
  const Field change = spec["price"] ? spec["price"] : spec["priceAdjustment"];
  if (!change) {
    return overlay;
  }
  std::string_view text = change.scalar();
  const bool is_relative = !spec["price"];
  const bool is_percent = is_relative && text.ends_with('%');
  const bool is_signed = text.starts_with('+') || text.starts_with('-');
  text.remove_suffix(is_percent ? 1 : 0);
  const std::optional<double> number = parse_number(text.substr(text.starts_with('+') ? 1 : 0));
  if (!number || is_signed != is_relative) {
    change.fail(is_relative ? "expected a change with its sign, such as \"-10%\" or \"+0.05\""
                            : "expected a price such as \"0.25\"");
  } else if (is_percent) {
    overlay.factor = 1 + (*number / 100);
  } else {
    overlay.factor = is_relative ? 1 : 0;
    overlay.addend = *number;
  }
  return overlay;
}

api::Object decode_node_class(const Field& object, api::Meta meta, api::Pool& /*pool*/) {
  NodeClass decoded{.meta = std::move(meta)};
  for (const Field subnet : object["status"]["subnets"].items()) {
    decoded.zones.insert(subnet["zone"].string());
  }
  return decoded;
}

}  // namespace

bool Budget::is_constant() const {
  using namespace std::chrono_literals;
  const bool is_daily = schedule.ends_with(" * * *") || schedule == "@daily" || schedule == "@midnight";
  const bool is_hourly = schedule.ends_with(" * * * *") || schedule == "@hourly";
  return schedule.empty() || (is_daily && duration >= 24h) || (is_hourly && duration >= 1h);
}

std::span<const api::Kind> kinds() {
  const auto kind = [](std::string_view name, std::string_view version, std::string_view resource,
                       decltype(api::Kind::decode_body) decode, decltype(api::Kind::make_safe) make_safe = nullptr) {
    return api::Kind{.name = name,
                     .api_version = version,
                     .resource = resource,
                     .namespaced = false,
                     .decode_body = decode,
                     .provider = api::Kind::Provider::definition,
                     .make_safe = make_safe,
                     .is_dispensable = true};
  };
  static const std::array all{kind(NodePool::kind, "karpenter.sh/v1", "nodepools", decode_node_pool,
                                   api::make_safe_by<NodePool, make_pool_safe>),
                              kind(NodeClaim::kind, "karpenter.sh/v1", "nodeclaims", decode_node_claim),
                              kind(NodeOverlay::kind, "karpenter.sh/v1alpha1", "nodeoverlays", decode_node_overlay),
                              kind(NodeClass::kind, "karpenter.k8s.aws/v1", "ec2nodeclasses", decode_node_class)};
  return all;
}

}  // namespace berth::karpenter
