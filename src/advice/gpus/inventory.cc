#include "advice/gpus/inventory.h"

#include <absl/container/flat_hash_set.h>

#include <map>
#include <ranges>

#include "plugins/gpus/gpu_ledger.h"

namespace berth {
namespace {

constexpr std::string_view mig_prefix = "nvidia.com/mig-";

bool is_gpu_resource(std::string_view name) {
  return name.starts_with("nvidia.com/gpu") || name.starts_with(mig_prefix) ||
         std::ranges::count(gpus::whole_resources, name) > 0;
}

class Stocktaking {
 public:
  Stocktaking(const ClusterState& cluster, std::span<const PodId> pods)
      : cluster_(cluster), ledger_(cluster.find_extension<gpus::GpuLedger>()) {
    absl::flat_hash_set<std::pair<Shared<api::Containers>, Shared<api::SchedulingSpec>>> seen;
    for (const PodId pod : pods) {
      const PodShape& shape = *cluster.pod(pod).shape;
      if (asks_for_gpus(cluster, shape) && seen.emplace(shape.spec->containers, shape.spec->handling).second) {
        Asker& asker =
            askers_.emplace_back(Asker{.shape = &shape, .requests = gpus::requests_of(shape, cluster.resources())});
        if (ledger_ != nullptr) {
          auto wish = ledger_->claimed().wish_of(cluster.pod(pod).object, gpus::ClaimedGpus::Claims::all);
          asker.claimed = std::move(wish.requests);
          asker.selectors = std::move(wish.selectors);
        }
      }
    }
  }

  std::vector<GpuStock> run() {
    for (const NodeId node : cluster_.nodes().present()) {
      const gpus::NodeGpus own = ledger_ != nullptr ? ledger_->on(node) : gpus::NodeGpus();
      for (const gpus::Gpu& device : own.devices) {
        count_device(node, own, device, own.model, &Asker::requests);
      }
      count_resources(node, own);
      ledger_ != nullptr ? count_claimed(node, ledger_->claimed()) : void();
    }
    std::vector<GpuStock> all;
    std::ranges::copy(std::views::values(stocks_), std::back_inserter(all));
    return all;
  }

 private:
  struct Asker {
    const PodShape* shape;
    gpus::GpuRequests requests;
    gpus::GpuRequests claimed;
    std::vector<std::string> selectors;
  };

  void add(NodeId node, std::string model, std::string_view unit, double total, double free, bool is_usable) {
    model = model.empty() ? "unknown" : model;
    GpuStock& stock = stocks_.try_emplace({model, unit}, GpuStock{.model = model, .unit = unit}).first->second;
    stock.nodes += counted_.emplace(&stock, node).second ? 1U : 0U;
    stock.total += total;
    stock.free += free;
    stock.stranded += is_usable ? 0 : free;
  }

  /// Of the resources that the node lists.
  [[nodiscard]] bool has_room_for(NodeId node, const PodShape& pod) const {
    return std::ranges::all_of(pod.demands, [&](const Demand& demand) {
      const ResourceColumns& columns = cluster_.resources()[demand.resource];
      return columns.allocatable[index(node)] == 0 ||
             demand.asked <= std::max<std::int64_t>(0, columns.free[index(node)]);
    });
  }

  /// True too if none wants it.
  [[nodiscard]] bool is_usable(const auto& wants, const auto& can_use) const {
    return std::ranges::none_of(askers_, wants) ||
           std::ranges::any_of(askers_, [&](const Asker& one) { return wants(one) && can_use(one); });
  }

  void count_device(NodeId node, const gpus::NodeGpus& own, const gpus::Gpu& device, const std::string& model,
                    gpus::GpuRequests Asker::* kind) {
    const auto wants = [&](const Asker& one) { return !(one.*kind).empty(); };
    const auto can_use = [&](const Asker& one) {
      const gpus::GpuRequest& request = (one.*kind).front();
      return device.fits(request) && own.serves(request.style) && has_room_for(node, *one.shape) &&
             gpus::can_seat(own.devices, one.*kind) &&
             (own.sharing != gpus::Sharing::claimed || ledger_->claimed().nodes_for(one.selectors).contains(node));
    };
    add(node, model, "GPU", 1, device.idle(), device.idle() == 0 || is_usable(wants, can_use));
  }

  void count_resources(NodeId node, const gpus::NodeGpus& own) {
    const api::Labels& labels = *cluster_.nodes()[node].meta.labels;
    for (const auto& [name, amount] : cluster_.nodes()[node].allocatable) {
      const bool is_plain = std::ranges::count(gpus::whole_resources, name) > 0;
      const bool is_mig = name.starts_with(mig_prefix) || (is_plain && own.sharing == gpus::Sharing::mig);
      const bool is_slice = name == "nvidia.com/gpu.shared" || (is_plain && own.sharing == gpus::Sharing::time_sliced);
      const std::optional<ResourceId> id = cluster_.resources().find(name);
      if ((!is_mig && !is_slice) || !id || amount == api::Quantity()) {
        continue;
      }
      const std::string model =
          is_mig && !is_plain ? labels.value_or(name + ".product", name.substr(name.find('/') + 1)) : own.model;
      const auto wants = [&](const Asker& one) { return demand_for(one.shape->demands, *id).asked > 0; };
      add(node, model, is_mig ? "MIG instance" : "time slice", static_cast<double>(amount.units()),
          static_cast<double>(std::max<std::int64_t>(0, cluster_.resources()[*id].free[index(node)])),
          is_usable(wants, [&](const Asker& one) { return has_room_for(node, *one.shape); }));
    }
  }

  void count_claimed(NodeId node, const gpus::ClaimedGpus& claimed) {
    const auto wants = [](const Asker& one) { return !one.shape->spec->handling->claims.empty(); };
    for (const gpus::ClaimedGpus::Source& source : claimed.sources_on(node)) {
      if (const gpus::Gpu device = claimed.state_of(source); !source.is_mig()) {
        count_device(node, claimed.on(node), device, source.model(), &Asker::claimed);
      } else {
        add(node, source.model(), "MIG instance", 1, device.idle(),
            is_usable(wants, [&](const Asker& one) { return has_room_for(node, *one.shape); }));
      }
    }
  }

  const ClusterState& cluster_;
  const gpus::GpuLedger* ledger_;
  std::vector<Asker> askers_;
  std::map<std::pair<std::string, std::string_view>, GpuStock> stocks_;
  absl::flat_hash_set<std::pair<const GpuStock*, NodeId>> counted_;
};

}  // namespace

bool asks_for_gpus(const ClusterState& cluster, const PodShape& pod) {
  return pod.spec->handling->gpu_share || !pod.spec->handling->claims.empty() ||
         std::ranges::any_of(pod.demands, [&](const Demand& demand) {
           return resource::is_scalar(demand.resource) && demand.asked > 0 &&
                  is_gpu_resource(cluster.resources().name(demand.resource));
         });
}

std::vector<GpuStock> take_gpu_stock(const ClusterState& cluster, std::span<const PodId> pods) {
  return Stocktaking(cluster, pods).run();
}

}  // namespace berth
