#include "apps/agent/hardware.h"

#include "apps/agent/resctrl.h"
#include "apps/agent/zone_report.h"
#include "base/json_text.h"
#include "base/string_map.h"

namespace berth::agent {

void Hardware::Publication::offer(Seconds now, Seconds heartbeat, const std::string& content,
                                  const std::function<Result<>()>& publish) {
  if (std::exchange(last, content) != content || now >= due) {
    outcome = publish();
    due = now + (trouble.is_fine(outcome) ? heartbeat : heartbeat / 4);
  }
}

// A kubelet before 1.33 shows its configuration only to those who may also run commands in its pods.
Result<KubeletConfig> Hardware::find_config() {
  if (!settings_.kubelet_config.empty()) {
    return read_kubelet_config(settings_.kubelet_config);
  }
  const Result<std::string> url = link_.find_kubelet();
  Result<KubeletConfig> config = url ? ask_kubelet_config(*url, access_) : std::unexpected(url.error());
  const std::filesystem::path file = settings_.kubelet_root / "config.yaml";
  if (std::error_code unknown; !config && std::filesystem::exists(file, unknown)) {
    return read_kubelet_config(file);
  }
  return config ? config : fail("{}; allow get on nodes/configz, or give --kubelet-config", config.error().message);
}

Result<> Hardware::read_kubelet(Seconds now) {
  const std::filesystem::path socket = settings_.kubelet_root / "pod-resources" / "kubelet.sock";
  std::error_code unknown;
  const std::filesystem::file_time_type started = std::filesystem::last_write_time(socket, unknown);
  Result<PodResources> resources = ask_pod_resources(socket);
  BERTH_TRY(resources);
  const bool has_restarted = started != kubelet_started_;
  if (has_restarted || now >= config_due_) {
    const Result<KubeletConfig> config = find_config();
    BERTH_TRY(config);
    config_ = *config;
    config_due_ = now + (10 * settings_.pace.heartbeat);  // In case the file stood in for a kubelet that was away.
  }
  // Devices come and go with their plugins, as virtual functions do.
  if (has_restarted || resources->allocatable.devices != resources_.allocatable.devices) {
    Result<Machine> machine = discover_machine();
    BERTH_TRY(machine);
    machine_ = std::move(*machine);
  }
  kubelet_started_ = started;
  resources_ = std::move(*resources);
  return {};
}

bool Hardware::look(Seconds now) {
  if (!settings_.reports_topology) {
    return false;
  }
  const std::map<std::string, Holdings> before = resources_.pods;
  looked_ = read_kubelet(now);
  return reading_.is_fine(looked_) && resources_.pods != before;
}

bool Hardware::is_in_use() const {
  return std::ranges::any_of(resources_.pods, [](const auto& pod) { return pod.second != Holdings(); });
}

Result<> Hardware::health() const {
  if (!settings_.reports_topology) {
    return {};
  }
  return looked_ ? zones_.outcome : looked_;
}

Cpus Hardware::shared_pool(const std::vector<ContainerGroup>& containers) const {
  Cpus pool;
  for (const ContainerGroup& container : containers) {
    const PodNames* pod = pods_ ? find_in(*pods_, container.pod_uid) : nullptr;
    const std::string path = container.folder.string();
    // A pod's sandbox is on every CPU, and is not among its containers.
    if (pod != nullptr && pod->containers.contains(container.id) &&
        (path.contains("burstable") || path.contains("besteffort"))) {
      pool.merge(cpus_of(container.folder));
    }
  }
  return pool;
}

void Hardware::act(Seconds now, const std::vector<ContainerGroup>& containers) {
  const Seconds heartbeat = settings_.pace.heartbeat;
  if (settings_.reports_topology && looked_) {
    const std::map<std::string, PodNames> none;
    const Json report = report_zones({.machine = machine_,
                                      .config = config_,
                                      .resources = resources_,
                                      .pods = pods_ ? *pods_ : none,
                                      .shared_pool = shared_pool(containers)});
    zones_.offer(now, heartbeat, text_of(report),
                 [&] { return link_.apply(topology_kind, with_lifetime(report, 3 * heartbeat)); });
  }
  const std::optional<int> ways = count_cache_ways(settings_.roots);
  if (ways) {
    ways_.offer(now, heartbeat, std::to_string(*ways), [&] { return link_.advertise(cache_ways_resource, *ways); });
  }
  if (settings_.enforces_cache_ways) {
    ways ? enforce(containers)
         : void(enforcing_.is_fine(Result<>(fail("cannot enforce cache ways: resctrl is not mounted, or has no L3"))));
  }
}

void Hardware::enforce(const std::vector<ContainerGroup>& containers) {
  if (!pods_) {
    return;  // Every group would look like one whose pod has ended.
  }
  std::vector<CacheUser> users;
  for (const auto& [uid, pod] : *pods_) {
    CacheUser user{.pod_uid = uid, .ways = pod.cache_ways};
    bool is_there = false;
    for (const ContainerGroup& container : containers) {
      is_there = is_there || container.pod_uid == uid;
      if (container.pod_uid == uid && pod.containers.contains(container.id)) {  // Its sandbox is on every CPU.
        user.cgroups.push_back(container.folder);
      }
    }
    if (user.ways > 0 && is_there && !pod.is_finished) {
      users.push_back(std::move(user));
    }
  }
  enforcing_.is_fine(enforce_cache_ways(settings_.roots, users));
}

}  // namespace berth::agent
