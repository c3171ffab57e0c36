#include "plugins/gpus/claimed_gpus.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "plugins/dynamic_resources/selector.h"

namespace berth::gpus {
namespace {

constexpr double millis_per_mebibyte = 1000.0 * 1024 * 1024;

std::string attribute_of(const ClaimedGpus::Source& source, std::string_view name) {
  return source.device->attributes.value_or(fmt::format("{}/{}", source.slice->driver, name), {}).text;
}

bool is_memory(std::string_view capacity) { return capacity == "memory" || capacity.ends_with("/memory"); }

double part_of(Wide millis, const api::DeviceCapacity& capacity) {
  return static_cast<double>(millis) / std::max(1.0, static_cast<double>(capacity.value.exact_millis()));
}

double mebibytes_in(const api::Quantity& amount) {
  return std::min<double>(INT32_MAX, static_cast<double>(amount.exact_millis()) / millis_per_mebibyte);
}

/// By the capacity of which it takes most. Memory is kept as an amount, since other devices may have more or less.
/// It is rounded down, so that shares which fill a device exactly still fit.
GpuRequest share_of(const api::Device& device, const api::DeviceOption& option) {
  const bool is_whole = device.portions.empty() && !device.allows_sharing;
  GpuRequest share{.style = GpuRequest::Style::claim, .thousandths = is_whole ? 1000 : 0, .cores = 0};
  double most = 0;
  for (const auto& [name, capacity] : device.portions) {
    const api::Quantity* stated = option.capacity.find(name);
    const api::Quantity portion = capacity.portion_for(stated).value_or(stated != nullptr ? *stated : capacity.value);
    const bool counts = stated != nullptr || device.allows_sharing || option.capacity.empty();
    if (const double part = part_of(portion.exact_millis(), capacity); counts && part > most) {
      most = part;
      share.thousandths = static_cast<std::int64_t>(1000 * std::min(1.0, part));
      share.mebibytes = is_memory(name) && stated != nullptr ? static_cast<std::int64_t>(mebibytes_in(portion)) : 0;
    }
  }
  return share;
}

/// Those of GPUs, in the newest generation of each pool.
std::vector<const api::ResourceSlice*> current_gpu_slices(const DeviceStore& store) {
  std::vector<const api::ResourceSlice*> slices;
  std::map<std::pair<std::string_view, std::string_view>, std::int64_t> newest;
  for (const api::ResourceSlice& slice : std::views::values(store.all<api::ResourceSlice>())) {
    if (slice.driver.starts_with("gpu.")) {
      slices.push_back(&slice);
      std::int64_t& generation = newest[{slice.driver, slice.pool}];
      generation = std::max(generation, slice.generation);
    }
  }
  std::erase_if(slices, [&](const auto* one) { return one->generation < newest[{one->driver, one->pool}]; });
  return slices;
}

}  // namespace

std::string ClaimedGpus::Source::model() const {
  const std::string name = attribute_of(*this, "productName");
  return name.empty() ? slice->driver : name;
}

bool ClaimedGpus::Source::is_mig() const { return attribute_of(*this, "type") == "mig"; }

std::uint64_t ClaimedGpus::version() const {
  const DeviceStore* table = store();
  const bool has_slices = table != nullptr && table->version() > DeviceStore::first_version;
  return has_slices ? table->version() + cluster_.nodes().version() : 0;
}

void ClaimedGpus::take_stock() const {
  if (const std::uint64_t now = version(); std::exchange(stocked_, now) == now) {
    return;
  }
  matches_.clear();
  stocks_.assign(cluster_.nodes().capacity(), {});
  for (const api::ResourceSlice* slice : current_gpu_slices(*store())) {
    for (const api::Device& device : slice->devices) {
      const std::optional<NodeId> node = cluster_.nodes().find(slice->reach_of(device).node_name);
      if (!node || !cluster_.nodes().present().contains(*node)) {
        continue;
      }
      Stock& stock = stocks_[index(*node)];
      if (stock.sources.empty() || stock.sources.back().slice != slice) {
        stock.revisions.push_back(&store()->revision(*slice));
      }
      stock.sources.push_back({.slice = slice, .device = &device});
    }
  }
  for (Stock& stock : stocks_) {
    const auto instances = std::ranges::stable_partition(stock.sources, std::not_fn(&Source::is_mig));
    stock.gpus.devices.resize(stock.sources.size() - instances.size());
  }
}

ClaimedGpus::Stock* ClaimedGpus::stock_on(NodeId node) const {
  take_stock();
  return index(node) < stocks_.size() && !stocks_[index(node)].sources.empty() ? &stocks_[index(node)] : nullptr;
}

std::uint64_t ClaimedGpus::revision(NodeId node) const {
  const Stock* stock = stock_on(node);
  std::uint64_t sum = stocked_ << 32U;
  if (stock != nullptr) {
    std::ranges::for_each(stock->revisions, [&](const std::uint64_t* one) { sum += *one; });
  }
  return sum;
}

std::span<const ClaimedGpus::Source> ClaimedGpus::sources_on(NodeId node) const {
  const Stock* stock = stock_on(node);
  return stock != nullptr ? std::span(stock->sources) : std::span<const Source>();
}

const NodeGpus& ClaimedGpus::on(NodeId node) const {
  static const NodeGpus none;
  Stock* stock = stock_on(node);
  if (stock == nullptr) {
    return none;
  }
  if (const std::uint64_t now = revision(node); std::exchange(stock->counted, now) != now) {
    for (std::size_t device = 0; device < stock->gpus.devices.size(); ++device) {
      stock->gpus.devices[device] = state_of(stock->sources[device]);
    }
  }
  return stock->gpus;
}

Gpu ClaimedGpus::state_of(const Source& source) const {
  const auto& [slice, device] = source;
  const DeviceStore::Shares* shares = store()->shares_of(*slice, *device);
  const bool is_held = store()->holder_of(*slice, *device) != nullptr;
  const bool is_shared = device->allows_sharing && cluster_.features().has(api::Feature::dra_consumable_capacity);
  Gpu gpu{.slots = is_shared && !is_held ? INT32_MAX : 1, .users = is_held ? 1 : 0};
  gpu.users += shares != nullptr ? shares->count : 0;
  double taken = is_held ? 1 : 0;
  for (const auto& [name, capacity] : device->portions) {
    gpu.mebibytes = is_memory(name) ? std::llround(std::ceil(mebibytes_in(capacity.value))) : gpu.mebibytes;
    taken = std::max(taken, shares != nullptr ? part_of(shares->consumed.value_or(name, 0), capacity) : 0);
  }
  gpu.used = static_cast<std::int64_t>(std::min(1.0, taken) * static_cast<double>(gpu.capacity()));
  return gpu;
}

const ClaimedGpus::Match& ClaimedGpus::match(const std::vector<std::string>& selectors) const {
  constexpr std::size_t most_kept = 1024;
  take_stock();
  if (const Match* known = find_in(matches_, selectors)) {
    return *known;
  }
  if (matches_.size() >= most_kept) {
    matches_.clear();
  }
  std::vector<Result<plugins::devices::Selector>> tests;
  std::ranges::transform(selectors, std::back_inserter(tests), plugins::devices::Selector::compile);
  const auto passes = [&](const Source& source) {
    return std::ranges::all_of(tests, [&](const auto& test) {
      return test && test->matches(source.slice->driver, *source.device).value_or(false);
    });
  };
  Match& found = matches_[selectors] = {.nodes = NodeSet(cluster_.nodes().capacity())};
  for (const NodeId node : cluster_.nodes().present()) {
    const std::span<const Source> own = sources_on(node).first(on(node).devices.size());
    const auto first = std::ranges::find_if(own, passes);
    found.nodes.set(node, first != own.end());
    if (first != own.end() &&
        (!found.sample || (first->device->allows_sharing && !found.sample->device->allows_sharing))) {
      found.sample = *first;
      found.beside_sample = std::ranges::count_if(own, passes);
    }
  }
  return found;
}

void ClaimedGpus::add_request(const api::DeviceOption& option, Wish& wish) const {
  const auto* device_class = store()->find<api::DeviceClass>(option.class_name);
  if (device_class == nullptr || option.is_admin) {
    return;
  }
  std::vector<std::string> selectors = device_class->selectors;
  std::ranges::copy(option.selectors, std::back_inserter(selectors));
  const Match& found = match(selectors);
  if (!found.sample) {
    return;
  }
  GpuRequest request = share_of(*found.sample->device, option);
  request.devices = option.count > 0 ? option.count : found.beside_sample;
  if (wish.requests.empty()) {
    wish.selectors = std::move(selectors);
  }
  wish.requests.push_back(request);
}

ClaimedGpus::Wish ClaimedGpus::wish_of(const api::Pod& pod, Claims claims) const {
  Wish wish;
  for (const api::PodClaim& entry :
       version() != 0 ? std::span(pod.spec->handling->claims) : std::span<const api::PodClaim>()) {
    const DeviceStore::Reference found = store()->look_up(pod, entry);
    const bool is_settled = claims == Claims::unallocated && found.claim != nullptr && found.claim->allocation;
    if (is_settled || (found.claim == nullptr && found.model == nullptr)) {
      continue;
    }
    for (const auto& options : (found.claim != nullptr ? found.claim->wishes : found.model->wishes)->requests) {
      options.empty() ? void() : add_request(options.front(), wish);
    }
  }
  return wish;
}

std::vector<std::size_t> ClaimedGpus::devices_of(const PodRecord& pod) const {
  std::vector<std::size_t> positions;
  const std::span<const Source> sources = pod.node ? sources_on(*pod.node) : std::span<const Source>();
  for (std::size_t position = 0; position < sources.size(); ++position) {
    const auto is_it = [&, own = sources[position]](const api::AllocatedDevice& one) {
      return one.device == own.device->name && one.pool == own.slice->pool && one.driver == own.slice->driver;
    };
    const auto has_it = [&](const api::PodClaim& entry) {
      const api::ResourceClaim* claim = store()->look_up(pod.object, entry).claim;
      return claim != nullptr && claim->allocation && std::ranges::any_of(claim->allocation->devices, is_it);
    };
    if (std::ranges::any_of(pod.object.spec->handling->claims, has_it)) {
      positions.push_back(position);
    }
  }
  return positions;
}

}  // namespace berth::gpus
