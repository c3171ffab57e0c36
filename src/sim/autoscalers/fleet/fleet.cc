#include "sim/autoscalers/fleet/fleet.h"

#include <algorithm>

#include "sim/autoscalers/fleet/new_node.h"

namespace berth::scaling {
namespace {

/// The pool's own offer has the price after any overlay.
std::optional<double> price_in(const NodePool& pool, const api::Labels& node) {
  const std::string type = api::instance_type_of(node);
  const std::string zone = node.value_or(api::zone_label, "");
  const std::string capacity_type = api::capacity_type_of(node);
  const auto offer = std::ranges::find_if(pool.offers, [&](const Offer& one) {
    return one.machine->instance_type == type && one.zone == zone && one.capacity_type == capacity_type;
  });
  return pool.price || offer == pool.offers.end() ? pool.price : offer->price;
}

}  // namespace

Fleet::Fleet(SimulatedCluster& simulated) : simulated_(simulated), cluster_(simulated.state()) {}

void Fleet::survey() {
  zones_ = Zones(cluster_);
  first_daemons_ = daemon_pods_in(cluster_);
  for (const NodeId node : cluster_.nodes().present()) {
    catalog_.observe(cluster_.nodes()[node]);
  }
}

std::size_t Fleet::add_pool(NodePool pool) {
  for (Offer& offer : pool.offers) {
    offer.pool = pools_.size();
  }
  pools_.push_back(std::move(pool));
  offers_ = nullptr;
  forget_members();
  return pools_.size() - 1;
}

void Fleet::replace_pool(std::size_t position, NodePool pool) {
  for (Offer& offer : pool.offers) {
    offer.pool = position;
  }
  exchange_offers(nullptr);
  cluster_.journal().record([this, position, before = std::exchange(pools_[position], std::move(pool))]() mutable {
    pools_[position] = std::move(before);
    forget_members();
  });
  forget_members();
}

void Fleet::forget_members() {
  standings_.clear();
  members_version_ = price_.first = 0;
}

void Fleet::exchange_offers(std::shared_ptr<const Offers> offers) {
  cluster_.journal().record([this, before = std::exchange(offers_, std::move(offers))] { offers_ = before; });
}

const Offers& Fleet::offers() const {
  if (!offers_) {
    offers_ = std::make_shared<const Offers>(cluster_, pools_, daemons_of(simulated_, first_daemons_));
  }
  return *offers_;
}

OfferSet Fleet::available() const {
  OfferSet found = offers().all();
  for (const api::Selector& outage : outages_) {
    found -= offers().select(outage);
  }
  return found;
}

void Fleet::lose(api::Selector outage) {
  outages_.push_back(std::move(outage));
  cluster_.journal().record([this] { outages_.pop_back(); });
}

bool Fleet::has_prices() const {
  return catalog_.has_prices() ||
         std::ranges::any_of(pools_, [](const NodePool& pool) { return pool.price.has_value(); });
}

Fleet::Standing Fleet::standing_of(NodeId node) const {
  const Shared<api::Labels>& labels = cluster_.nodes()[node].meta.labels;
  const auto [entry, is_new] = standings_.try_emplace(labels);
  if (is_new) {
    const auto pool = std::ranges::find_if(pools_, [&](const NodePool& one) { return one.claims(*labels); });
    if (pool != pools_.end()) {
      entry->second = {.pool = pool - pools_.begin(), .price = price_in(*pool, *labels)};
    }
    entry->second.price = entry->second.price.or_else([&] { return catalog_.price_of(*labels); });
  }
  return entry->second;
}

std::optional<std::size_t> Fleet::pool_of(NodeId node) const {
  const Launch* launch = launch_of(node);
  return launch != nullptr ? launch->offer.pool : standing_of(node).pool;
}

const std::vector<NodeId>& Fleet::members(std::size_t pool) const {
  if (std::exchange(members_version_, cluster_.nodes().version()) != cluster_.nodes().version()) {
    members_.assign(pools_.size(), {});
    for (const NodeId node : cluster_.nodes().present()) {
      if (const std::optional<std::size_t> own = pool_of(node)) {
        members_[*own].push_back(node);
      }
    }
  }
  return members_[pool];
}

std::vector<NodeId> Fleet::unpooled() const {
  std::vector<NodeId> nodes;
  for (const NodeId node : cluster_.nodes().present()) {
    if (!pool_of(node)) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

std::optional<double> Fleet::price_of(NodeId node) const {
  if (const Launch* launch = launch_of(node)) {
    return launch->offer.price;
  }
  return catalog_.own_price_of(cluster_.nodes().name(node)).or_else([&] { return standing_of(node).price; });
}

double Fleet::cost_of(NodeId node) const {
  if (const Launch* launch = launch_of(node)) {
    return launch->offer.cost;
  }
  const std::optional<double> price = price_of(node);
  return price ? *price : catalog_.guess_cost(cluster_.nodes()[node].allocatable);
}

Price Fleet::price() const {
  if (price_.first != cluster_.nodes().version()) {
    price_ = {cluster_.nodes().version(), Price()};
    for (const NodeId node : cluster_.nodes().present()) {
      price_.second += price_of(node);
    }
  }
  return price_.second;
}

double Fleet::cost() const {
  double sum = 0;
  for (const NodeId node : cluster_.nodes().present()) {
    sum += cost_of(node);
  }
  return sum;
}

const Launch* Fleet::launch_of(NodeId node) const {
  const Entry* entry = find_in(launches_, cluster_.nodes().name(node));
  return entry != nullptr ? &entry->launch : nullptr;
}

std::vector<NodeId> Fleet::launched() const {
  std::map<std::size_t, NodeId> by_serial;
  for (const auto& [name, entry] : launches_) {
    if (const std::optional<NodeId> node = cluster_.nodes().find(name);
        node && cluster_.nodes().present().contains(*node)) {
      by_serial[entry.serial] = *node;
    }
  }
  std::vector<NodeId> nodes(by_serial.size());
  std::ranges::transform(by_serial, nodes.begin(), [](const auto& entry) { return entry.second; });
  return nodes;
}

void Fleet::exchange_launch(const std::string& node, std::optional<Entry> entry) {
  cluster_.journal().record([this, node, before = exchange_entry(launches_, node, std::move(entry))]() mutable {
    exchange_entry(launches_, node, std::move(before));
  });
}

NodeId Fleet::add(Launch launch) {
  const NodePool& pool = pools_[launch.offer.pool];
  std::size_t& serial = serials_[pool.name];
  cluster_.journal().record([&serial, before = serial] { serial = before; });
  std::string name;
  do {
    name = fmt::format("{}-new-{}", pool.name, ++serial);
  } while (cluster_.nodes().find(name));
  const NodeId node = start_node(cluster_, name, launch.offer, pool, offers().daemons());
  exchange_launch(name, Entry{.serial = ++last_serial_, .launch = std::move(launch)});
  return node;
}

void Fleet::remove(NodeId node) {
  const std::string name = cluster_.nodes().name(node);
  for (const PodId pod : cluster_.pods_on(node)) {
    cluster_.remove_pod(pod);
  }
  cluster_.remove_node(name);
  exchange_launch(name, std::nullopt);
}

}  // namespace berth::scaling
