#include "sim/autoscalers/karpenter/cloud.h"

#include <ranges>

#include "api/resources.h"
#include "base/text.h"

namespace berth::karpenter {
namespace {

using scaling::Machine;
using scaling::Offer;

constexpr std::string_view auto_mode_prefix = "eks.amazonaws.com/instance-";

/// Karpenter takes each of these old labels for its successor.
void add_old_names(api::Labels& labels) {
  using Alias = std::pair<std::string_view, std::string_view>;
  static constexpr auto aliases =
      std::to_array<Alias>({{api::beta_zone_label, api::zone_label},
                            {api::beta_region_label, api::region_label},
                            {"beta.kubernetes.io/arch", api::arch_label},
                            {"beta.kubernetes.io/os", api::os_label},
                            {"beta.kubernetes.io/instance-type", api::instance_type_label}});
  for (const auto& [old, successor] : aliases) {
    if (const std::string value = labels.value_or(successor, ""); !value.empty()) {
      labels[old] = value;
    }
  }
}

/// Whether the cloud or a DaemonSet has set the label, and no person.
bool is_automatic(std::string_view key) {
  static constexpr auto domains =
      std::to_array<std::string_view>({"nvidia.com/", "amd.com/", "feature.node.kubernetes.io/", "eks.amazonaws.com/",
                                       "kubernetes.azure.com/", "k8s.io/"});
  return api::is_type_label(key) ||
         std::ranges::any_of(domains, [&](std::string_view one) { return key.starts_with(one); });
}

bool meets(const Offer& offer, const api::Requirement& rule) { return rule.accepts(offer.label(rule.key)); }

bool meets_all(const Offer& offer, const api::Selector& rules) {
  return std::ranges::all_of(rules.requirements(), [&](const api::Requirement& rule) { return meets(offer, rule); });
}

bool accepts(const NodePool& pool, std::string_view key, const std::string* value) {
  return std::ranges::all_of(pool.requirements,
                             [&](const Requirement& one) { return one.rule.key != key || one.rule.accepts(value); });
}

/// Those that its requirements name for a key with In.
std::set<std::string> values_named(const NodePool& pool, std::string_view key) {
  std::set<std::string> values;
  for (const Requirement& one : pool.requirements) {
    if (one.rule.key == key && one.rule.op == api::Operator::in) {
      values.insert(one.rule.values.begin(), one.rule.values.end());
    }
  }
  return values;
}

scaling::NodePool bounds_of(const NodePool& pool) {
  scaling::NodePool made{
      .name = pool.meta.name,
      .claims =
          [name = pool.meta.name](const api::Labels& node) { return node.value_or(api::node_pool_label, "") == name; },
      .taints = pool.taints,
      .limits = pool.limits,
      .delay = 60,
      .cool_down = pool.consolidate_after.value_or(0),
      .limits_surge = !pool.replicas};
  if (const api::Quantity* nodes = pool.limits.find("nodes")) {
    made.most = static_cast<std::size_t>(nodes->units());
    made.limits.erase("nodes");
  }
  if (pool.meta.terminating || !pool.not_ready.empty()) {
    made.stopped = pool.meta.terminating ? "it is being deleted" : "it is not ready: " + pool.not_ready;
  } else if (pool.replicas) {
    made.least = made.most = std::min(made.most, static_cast<std::size_t>(*pool.replicas));
    made.stopped = fmt::format("it is static, with {}", counted(made.least, "replica"));
  }
  return made;
}

}  // namespace

Cloud::Cloud(const ClusterState& cluster, const scaling::Fleet& fleet, const api::Input& input)
    : catalog_(fleet.catalog()), zones_(fleet.zones()), overlays_(objects_in<NodeOverlay>(input)) {
  std::erase_if(overlays_, [](const NodeOverlay& overlay) { return overlay.is_rejected; });
  sort_by_weight(overlays_);
  for (const api::Manifest& manifest : input.manifests) {
    if (const auto* one = api::get_custom<NodeClass>(manifest.object); one != nullptr && !one->zones.empty()) {
      subnet_zones_[one->meta.name] = one->zones;
    }
  }
  std::map<std::pair<std::string, std::string>, std::vector<NodeId>> groups;
  for (const NodeId node : cluster.nodes().present()) {
    const api::Labels& labels = *cluster.nodes()[node].meta.labels;
    const std::string pool = labels.value_or(api::node_pool_label, "");
    groups[{"", ""}].push_back(node);
    if (!pool.empty()) {
      groups[{pool, ""}].push_back(node);
      groups[{pool, api::instance_type_of(labels)}].push_back(node);
    }
  }
  for (const auto& [key, nodes] : groups) {
    siblings_[key.first][key.second] = scaling::sibling_among(cluster, nodes);
  }
  std::set<const api::PodSpec*> specs;
  for (const PodId pod : cluster.all_pods()) {
    specs.insert(&*cluster.pod(pod).object.spec);
  }
  for (const api::Manifest& manifest : input.manifests) {
    if (const auto* workload = std::get_if<api::Workload>(&manifest.object)) {
      specs.insert(&*workload->pod.spec);
    }
  }
  std::ranges::for_each(specs, [this](const api::PodSpec* spec) { note_labels_in(*spec); });
}

void Cloud::note_labels_in(const api::PodSpec& spec) {
  api::Selector all(spec.node_rules->selector);
  std::ranges::for_each(spec.node_rules->required, [&](const api::NodeTerm& term) { all.add(term.labels); });
  std::ranges::for_each(spec.node_rules->preferred,
                        [&](const api::PreferredNodeTerm& one) { all.add(one.term.labels); });
  for (const api::Requirement& rule : all.requirements()) {
    wanted_[rule.key].insert(rule.values.begin(), rule.values.end());
  }
  std::ranges::for_each(*spec.spread, [&](const api::SpreadConstraint& one) { wanted_[one.topology_key]; });
  std::ranges::for_each(*spec.pod_terms, [&](const api::PodTerm& one) { wanted_[one.topology_key]; });
}

std::vector<std::string> Cloud::zones_of(const NodePool& pool) const {
  if (const auto* known =
          pool.node_class.kind == NodeClass::kind ? find_in(subnet_zones_, pool.node_class.name) : nullptr) {
    return {known->begin(), known->end()};
  }
  std::set<std::string> zones = values_named(pool, api::zone_label);
  if (const std::string* fixed = pool.labels.find(api::zone_label)) {
    return {*fixed};
  }
  if (zones.empty() && !zones_.names().empty()) {
    return zones_.names();
  }
  const bool is_named = !zones.empty();
  for (const api::InstanceType& type : std::views::values(catalog_.types())) {
    if (!is_named) {
      zones.insert(type.zones.begin(), type.zones.end());
      std::ranges::transform(type.offerings, std::inserter(zones, zones.end()), &api::Offering::zone);
    }
  }
  zones.erase("");
  return zones.empty() ? std::vector<std::string>(1) : std::vector<std::string>(zones.begin(), zones.end());
}

/// Whether the pool itself chooses the label's value, which neither the type nor the zone has.
bool Cloud::is_open(const std::string& key, const NodePool& pool) const {
  const std::string listed = key.starts_with(auto_mode_prefix)
                                 ? fmt::format("{}{}", api::aws_type_prefix, key.substr(auto_mode_prefix.size()))
                                 : key;
  const api::Labels place = zones_.labels_of(zones_of(pool).front());
  return key != api::capacity_type_label && key != api::zone_label && key != api::arch_label &&
         key != api::instance_type_label && !key.contains("beta.kubernetes.io/") && !pool.labels.contains(key) &&
         !place.contains(key) && !catalog_.knows_label(key) && !catalog_.knows_label(listed);
}

/// Values that no pod tells apart are as good as one.
std::vector<std::optional<std::string>> Cloud::choices_for(const std::string& key, const NodePool& pool) const {
  std::vector<std::string> values;
  std::ranges::copy(values_named(pool, key), std::back_inserter(values));
  const std::set<std::string>* wanted = find_in(wanted_, key);
  if (values.empty()) {
    values = {key == api::os_label ? "linux" : "0"};
    for (const Requirement& one : pool.requirements) {
      if (one.rule.key == key && one.rule.op == api::Operator::greater_than) {
        values.push_back(std::to_string(parse_integer(one.rule.values.front()).value_or(0) + 1));
      }
    }
    if (wanted != nullptr) {
      values.insert(values.end(), wanted->begin(), wanted->end());
    }
  }
  std::vector<std::optional<std::string>> choices;
  std::ranges::copy_if(values, std::back_inserter(choices),
                       [&](const std::string& one) { return accepts(pool, key, &one); });
  if (key != api::os_label && accepts(pool, key, nullptr)) {
    choices.insert(api::is_type_label(key) ? choices.begin() : choices.end(), std::nullopt);
  }
  choices.resize(wanted != nullptr ? choices.size() : std::min<std::size_t>(1, choices.size()));
  return choices;
}

std::vector<api::Labels> Cloud::label_variants(const NodePool& pool, std::set<std::string>& assumptions) const {
  constexpr std::size_t most_variants = 32;
  api::Labels fixed = pool.labels;
  fixed[api::node_pool_label] = pool.meta.name;
  if (!pool.node_class.group.empty()) {
    fixed[fmt::format("{}/{}", pool.node_class.group, lower_case(pool.node_class.kind))] = pool.node_class.name;
  }
  std::set<std::string> keys{std::string(api::os_label)};
  std::ranges::transform(pool.requirements, std::inserter(keys, keys.end()),
                         [](const Requirement& one) { return one.rule.key; });
  std::vector<api::Labels> variants{fixed};
  for (const std::string& key : keys) {
    if (fixed.contains(key) || !is_open(key, pool)) {
      continue;
    }
    if (api::is_type_label(key) && !catalog_.types().empty()) {
      assumptions.insert(
          fmt::format("Every instance type meets the NodePool {}'s requirement on {}, which none of them states.",
                      pool.meta.name, key));
    }
    std::vector<api::Labels> more;
    for (const std::optional<std::string>& value : choices_for(key, pool)) {
      for (const api::Labels& variant : variants) {
        more.push_back(variant);
        if (value) {
          more.back()[key] = *value;
        }
      }
    }
    if (more.size() > most_variants) {
      more.resize(most_variants);
      assumptions.insert(fmt::format("The NodePool {} launches only the first {} combinations of its own labels.",
                                     pool.meta.name, most_variants));
    }
    variants = std::move(more);
  }
  return variants;
}

Machine Cloud::machine_of(const api::InstanceType& type, const NodePool& pool) const {
  Machine machine{.instance_type = type.meta.name, .allocatable = type.allocatable, .capacity = type.capacity};
  for (const auto& [key, value] : *type.meta.labels) {
    const bool is_renamed = pool.node_class.group == "eks.amazonaws.com" && key.starts_with(api::aws_type_prefix);
    machine.labels[is_renamed ? fmt::format("{}{}", auto_mode_prefix, key.substr(api::aws_type_prefix.size())) : key] =
        value;
  }
  machine.labels.fill_from({{std::string(api::arch_label), "amd64"}});
  add_old_names(machine.labels);
  const auto sibling_of = [&](const std::string& pool_name, const std::string& type_name) {
    const Siblings* own = find_in(siblings_, pool_name);
    return own != nullptr && own->contains(type_name) ? own->at(type_name) : nullptr;
  };
  // The NodeClass sets the kubelet's reserves and the disk, so a node of the pool knows better than a list.
  if (const auto twin = sibling_of(pool.meta.name, type.meta.name); twin && !twin->node.allocatable.empty()) {
    machine.sibling = twin;
    machine.is_like_sibling = true;
    machine.capacity = scaling::capacity_of(twin->node);
    machine.allocatable = twin->node.allocatable;
    for (const auto& [key, value] : *twin->node.meta.labels) {
      if (is_automatic(key)) {
        machine.later_labels[key] = value;
      }
    }
  } else {
    const auto cousin = sibling_of(pool.meta.name, "");
    machine.sibling = cousin ? cousin : sibling_of("", "");
    const api::Quantity usual_disk = api::Quantity::from_units(std::int64_t{17} << 30U);
    machine.allocatable.fill_from(
        {{std::string(api::ephemeral_storage),
          cousin ? cousin->node.allocatable.value_or(api::ephemeral_storage, usual_disk) : usual_disk}});
  }
  machine.allocatable.fill_from(type.allocatable);  // A node that is starting lacks its devices.
  machine.capacity.fill_from(machine.allocatable);
  return machine;
}

bool Cloud::set_price(const api::InstanceType& type, Offer& offer) const {
  if (!offer.zone.empty() && !type.zones.empty() && std::ranges::count(type.zones, offer.zone) == 0) {
    return false;
  }
  if (const api::Offering* offering = type.find_offering(offer.capacity_type, offer.zone)) {
    offer.price = offer.cost = offering->price;
    return offering->is_available;
  }
  // Spot costs less, by no one knows how much.
  const api::Offering* dearer = type.find_offering(api::on_demand, offer.zone);
  const bool is_spot = offer.capacity_type == api::spot;
  offer.cost =
      (dearer != nullptr ? dearer->price : catalog_.guess_cost(offer.machine->allocatable)) * (is_spot ? 0.999 : 1);
  const bool is_sold_elsewhere =
      std::ranges::count(type.offerings, offer.capacity_type, &api::Offering::capacity_type) > 0;
  return !is_sold_elsewhere &&
         !(is_spot && dearer != nullptr && catalog_.is_listed() && catalog_.has_prices_for(api::spot));
}

// Capacity is the type's, so it is added even if the overlay matches only offers that the pool would never take.
void Cloud::apply_overlays(std::span<Offer> offers_of_a_type) const {
  api::ResourceList added;
  for (Offer& offer : offers_of_a_type) {
    bool is_repriced = false;
    for (const NodeOverlay& overlay : overlays_) {
      if (!meets_all(offer, overlay.requirements)) {
        continue;
      }
      added.fill_from(overlay.capacity);
      if (overlay.factor && !std::exchange(is_repriced, true)) {
        offer.cost = std::max(0.0, (offer.cost * *overlay.factor) + overlay.addend);
        offer.price = offer.price || *overlay.factor == 0 ? std::optional(offer.cost) : std::nullopt;
      }
    }
  }
  if (added.empty()) {
    return;
  }
  Machine machine = *offers_of_a_type.front().machine;
  for (const auto& [resource, quantity] : added) {
    machine.allocatable[resource] = machine.capacity[resource] = quantity;
  }
  const auto shared = std::make_shared<const Machine>(std::move(machine));
  std::ranges::for_each(offers_of_a_type, [&](Offer& offer) { offer.machine = shared; });
}

scaling::NodePool Cloud::realise(const NodePool& pool, std::set<std::string>& assumptions) const {
  std::vector<Offer> places;
  for (api::Labels labels : label_variants(pool, assumptions)) {
    add_old_names(labels);
    for (const std::string_view capacity_type : {api::spot, api::on_demand}) {
      if (pool.labels.value_or(api::capacity_type_label, std::string(capacity_type)) != capacity_type) {
        continue;
      }
      labels[api::capacity_type_label] = capacity_type;
      for (const Shared<api::Labels> shared(labels); const std::string& zone : zones_of(pool)) {
        api::Labels place = zones_.labels_of(zone);
        add_old_names(place);
        places.push_back({.pool_labels = shared,
                          .zone_labels = Shared(std::move(place)),
                          .zone = zone,
                          .capacity_type = std::string(capacity_type)});
      }
    }
  }
  api::Selector rules(pool.labels);
  std::ranges::for_each(pool.requirements, [&](const Requirement& one) { rules.add(one.rule); });
  scaling::NodePool made = bounds_of(pool);
  for (const api::InstanceType& type : std::views::values(catalog_.types())) {
    const auto machine = std::make_shared<const Machine>(machine_of(type, pool));
    std::vector<Offer> sold;
    for (Offer offer : type.allocatable.empty() ? std::span<const Offer>() : std::span<const Offer>(places)) {
      offer.machine = machine;
      if ((!overlays_.empty() || meets_all(offer, rules)) && set_price(type, offer)) {
        sold.push_back(std::move(offer));
      }
    }
    apply_overlays(sold);
    std::ranges::copy_if(sold, std::back_inserter(made.offers),
                         [&](const Offer& one) { return meets_all(one, rules); });
  }
  return made;
}

}  // namespace berth::karpenter
