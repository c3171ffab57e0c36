#include "apps/agent/hardware.h"

#include "apps/agent/resctrl.h"
#include "apps/agent/zone_report.h"
#include "base/json_text.h"
#include "base/string_map.h"

namespace berth::agent {

constexpr api::Kind topology_kind{.name = "NodeResourceTopology",
                                  .api_version = "topology.node.k8s.io/v1alpha2",
                                  .resource = "noderesourcetopologies"};

void Hardware::Publication::offer(Seconds now, Seconds heartbeat, const std::string& content,
                                  const std::function<Result<>()>& publish) {
  if (std::exchange(last, content) != content || now >= due) {
    due = now + (trouble.is_fine(publish()) ? heartbeat : heartbeat / 4);
  }
}

std::set<std::string> Hardware::look() {
  if (!settings_.reports_topology) {
    return {};
  }
  const std::filesystem::path& root = settings_.kubelet_root;
  Result<Kubelet> read =
      read_kubelet(root, settings_.kubelet_config.empty() ? root / "config.yaml" : settings_.kubelet_config);
  // Devices come and go with their plugins, as virtual functions do.
  if (!machine_ || (read && kubelet_ && read->devices != kubelet_->devices)) {
    machine_ = discover_machine();
  }
  kubelet_ = machine_ ? std::move(read) : std::unexpected(machine_.error());
  named_.clear();
  if (reading_.is_fine(kubelet_)) {
    std::ranges::transform(kubelet_->grants, std::inserter(named_, named_.end()), &Kubelet::Grant::pod_uid);
  }
  return named_;
}

void Hardware::note_pods(const std::map<std::string, PodNames>& pods) {
  pods_ = pods;
  ended_ = named_;
  std::erase_if(ended_, [&](const std::string& uid) { return pods.contains(uid) && !pods.at(uid).is_finished; });
}

void Hardware::act(Seconds now, const std::vector<ContainerGroup>& containers) {
  const Seconds heartbeat = settings_.pace.heartbeat;
  if (settings_.reports_topology && kubelet_) {
    const Json report = report_zones(*machine_, *kubelet_, ended_);
    zones_.offer(now, heartbeat, text_of(report), [&] { return link_.apply(topology_kind, report); });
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
