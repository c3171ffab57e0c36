#pragma once

#include "apps/agent/agent.h"
#include "apps/agent/node_link.h"
#include "apps/agent/zone_usage.h"
#include "io/kube/failure_log.h"

namespace berth::agent {

inline constexpr api::Kind topology_kind{.name = "NodeResourceTopology",
                                         .api_version = "topology.node.k8s.io/v1alpha2",
                                         .resource = "noderesourcetopologies"};

/// The agent's work on NUMA zones and cache ways. Each round is look(), perhaps a list of the pods, and act().
class Hardware {
 public:
  Hardware(const Settings& settings, const ClusterAccess& access, NodeLink& link)
      : settings_(settings), access_(access), link_(link) {}

  /// Asks the kubelet. True if its pods, or what they hold, have changed.
  bool look(Seconds now);
  [[nodiscard]] bool needs_pods() const { return settings_.reports_topology || settings_.enforces_cache_ways; }
  /// Whether some pod has CPUs, memory or devices of its own.
  [[nodiscard]] bool is_in_use() const;
  void note_pods(const std::map<std::string, PodNames>& pods) { pods_ = pods; }
  void act(Seconds now, const std::vector<ContainerGroup>& containers);

  /// Why the zones are not being reported, if they should be.
  [[nodiscard]] Result<> health() const;

 private:
  /// Something to be published when it changes, and again at each heartbeat.
  struct Publication {
    std::string last;
    Seconds due = Seconds::min();
    Result<> outcome;
    FailureLog trouble;

    void offer(Seconds now, Seconds heartbeat, const std::string& content, const std::function<Result<>()>& publish);
  };

  Result<> read_kubelet(Seconds now);
  Result<KubeletConfig> find_config();
  [[nodiscard]] Cpus shared_pool(const std::vector<ContainerGroup>& containers) const;
  void enforce(const std::vector<ContainerGroup>& containers);

  const Settings& settings_;
  const ClusterAccess& access_;
  NodeLink& link_;
  Result<> looked_ = fail("the kubelet has not been asked yet");
  Machine machine_;
  KubeletConfig config_;
  Seconds config_due_ = Seconds::min();
  std::optional<std::filesystem::file_time_type> kubelet_started_;  ///< When it made its socket.
  PodResources resources_;
  std::optional<std::map<std::string, PodNames>> pods_;
  Publication zones_;
  Publication ways_;
  FailureLog reading_;
  FailureLog enforcing_;
};

}  // namespace berth::agent
