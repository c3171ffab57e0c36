#pragma once

#include "apps/agent/agent.h"
#include "apps/agent/kubelet.h"
#include "apps/agent/node_link.h"
#include "io/kube/failure_log.h"

namespace berth::agent {

/// The agent's work on NUMA zones and cache ways. Each round is look(), perhaps a list of the pods, and act().
class Hardware {
 public:
  Hardware(const Settings& settings, NodeLink& link) : settings_(settings), link_(link) {}

  /// Returns the pods that the kubelet's checkpoints name.
  std::set<std::string> look();
  [[nodiscard]] bool needs_pods() const { return settings_.reports_topology || settings_.enforces_cache_ways; }
  /// A list that was made after the last look.
  void note_pods(const std::map<std::string, PodNames>& pods);
  void act(Seconds now, const std::vector<ContainerGroup>& containers);

 private:
  /// Something to be published when it changes, and again at each heartbeat.
  struct Publication {
    std::string last;
    Seconds due = Seconds::min();
    FailureLog trouble;

    void offer(Seconds now, Seconds heartbeat, const std::string& content, const std::function<Result<>()>& publish);
  };

  void enforce(const std::vector<ContainerGroup>& containers);

  const Settings& settings_;
  NodeLink& link_;
  Result<Machine> machine_ = fail("the machine has not been looked at");
  Result<Kubelet> kubelet_ = Kubelet();
  std::set<std::string> named_;
  std::set<std::string> ended_;
  std::optional<std::map<std::string, PodNames>> pods_;
  Publication zones_;
  Publication ways_;
  FailureLog reading_;
  FailureLog enforcing_;
};

}  // namespace berth::agent
