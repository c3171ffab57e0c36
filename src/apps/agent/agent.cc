#include "apps/agent/agent.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <mutex>
#include <random>
#include <set>

#include "apps/agent/hardware.h"
#include "base/pause.h"
#include "base/string_map.h"
#include "io/kube/authorizer.h"

namespace berth::agent {
namespace {

class Agent {
 public:
  Agent(const Settings& settings, const ClusterAccess& access, ApiClient& client, const std::stop_token& stop)
      : settings_(settings),
        link_(client, settings.node, [stop] { return !stop.stop_requested(); }),
        hardware_(settings, access, link_),
        probe_(settings.roots),
        pacer_(settings.pace, random_phase()),
        names_{.node_id = settings.node_id.empty() ? settings.node : settings.node_id, .role = settings.role} {}

  void tick(Seconds now) {
    const std::vector<ContainerGroup> containers = find_containers(settings_.roots.cgroup);
    pacer_.observe(now, probe_.measure(now, containers));
    if (!std::exchange(has_looked_, true)) {
      return;
    }
    if (pacer_.is_due(now)) {
      pacer_.note_write(now, publishing_.is_fine(link_.publish(pacer_.smoothed())));
    }
    log_absences();
    std::optional<std::map<std::string, PodNames>> pods = look_up_pods(now, containers, hardware_.look(now));
    if (pods) {
      hardware_.note_pods(*pods);
    }
    hardware_.act(now, containers);
    const std::scoped_lock lock(mutex_);
    names_.role = settings_.role.empty() ? link_.role() : settings_.role;
    if (pods) {
      names_.pods = std::move(*pods);
    }
    signals_ = pacer_.smoothed();
    containers_ = containers;
    health_ = hardware_.health();
  }

  /// Any thread may call this.
  Reply answer(const IncomingRequest& request) const {
    if (request.path == "/metrics") {
      // The files are read outside the lock, so that no scraper can hold up the publishing.
      std::unique_lock lock(mutex_);
      const auto [names, signals, containers] = std::tuple(names_, signals_, containers_);
      lock.unlock();
      return {.body = render_metrics(names, signals, containers), .content_type = std::string(prometheus_text)};
    }
    if (request.path == "/readyz") {
      const std::scoped_lock lock(mutex_);
      return health_ ? Reply{.body = "ok"} : Reply{.status = 503, .body = health_.error().message + "\n"};
    }
    return request.path == "/healthz" ? Reply{.body = "ok"} : Reply{.status = 404, .body = "not found\n"};
  }

 private:
  static double random_phase() {
    std::random_device random;
    return std::uniform_real_distribution(0.0, 1.0)(random);
  }

  void log_absences() {
    std::vector<std::string_view> absent;
    for (std::size_t signal = 0; signal < api::signal_names.size(); ++signal) {
      if (!pacer_.smoothed()[signal]) {
        absent.push_back(api::signal_names[signal]);
      }
    }
    if (std::exchange(absent_, absent) != absent && !absent.empty()) {
      spdlog::info("this node has no source for {}", fmt::join(absent, ", "));
    }
  }

  /// Whether the pods' statuses have yet to catch up with their cgroups. No status ever names a sandbox.
  static bool lacks_names(const std::map<std::string, PodNames>& pods, const std::vector<ContainerGroup>& containers) {
    std::map<std::string_view, int> unnamed;
    return std::ranges::any_of(containers, [&](const ContainerGroup& container) {
      const PodNames* pod = find_in(pods, container.pod_uid);
      return pod != nullptr && !pod->containers.contains(container.id) &&
             (pod->is_starting || ++unnamed[container.pod_uid] > 1);
    });
  }

  /// There is no watch: pods are listed when a container appears, and again for some minutes until the kubelet has
  /// named it. For the hardware's sake they are also listed when one goes, at each heartbeat while any holds some, and
  /// at once when the kubelet tells of a change, since the next report needs their specs.
  std::optional<std::map<std::string, PodNames>> look_up_pods(Seconds now,
                                                              const std::vector<ContainerGroup>& containers,
                                                              bool has_kubelet_changed) {
    std::set<std::string> ids;
    const Seconds gap = std::min(Seconds(15), 3 * settings_.interval);
    const bool is_due = has_kubelet_changed || (hardware_.is_in_use() && now >= next_list_ + settings_.pace.heartbeat);
    for (const ContainerGroup& container : containers) {
      if (!container.pod_uid.empty()) {
        ids.insert(container.id);
      }
    }
    if (hardware_.needs_pods() ? ids != seen_ids_ || next_list_ == Seconds::min()
                               : !std::ranges::includes(seen_ids_, ids)) {
      lists_owed_ = 2;
      last_change_ = now;
    }
    lists_owed_ = std::max(lists_owed_, is_due ? 1 : 0);
    seen_ids_ = std::move(ids);
    if (lists_owed_ == 0 || (settings_.listener.port == 0 && !hardware_.needs_pods()) ||
        (now < next_list_ && !has_kubelet_changed)) {
      return std::nullopt;
    }
    auto pods = link_.list_pods();
    next_list_ = now + (listing_.is_fine(pods) ? gap : settings_.pace.heartbeat);
    const bool is_behind = !pods || (now < last_change_ + std::chrono::minutes(5) && lacks_names(*pods, containers));
    lists_owed_ -= is_behind ? 0 : 1;
    return pods ? std::optional(std::move(*pods)) : std::nullopt;
  }

  const Settings& settings_;
  NodeLink link_;
  Hardware hardware_;
  Probe probe_;
  Pacer pacer_;
  bool has_looked_ = false;
  FailureLog publishing_;
  FailureLog listing_;
  std::vector<std::string_view> absent_;
  std::set<std::string> seen_ids_;
  int lists_owed_ = 0;
  Seconds last_change_{};
  Seconds next_list_ = Seconds::min();

  mutable std::mutex mutex_;  ///< For what follows.
  Names names_;
  api::Signals signals_;
  std::vector<ContainerGroup> containers_;
  Result<> health_ = fail("nothing has been measured yet");
};

}  // namespace

Result<> remove_topologies(const ClusterAccess& access) {
  ApiClient client(access);
  BERTH_TRY(client.authenticate());
  return remove_published(client, topology_kind);
}

Result<> run(const Settings& settings, const ClusterAccess& access, const std::stop_token& stop) {
  ApiClient client(access);
  BERTH_TRY(client.authenticate());
  Agent agent(settings, access, client, stop);
  Authorizer authorizer(access, access);
  const auto answer = [&](const IncomingRequest& request) {
    const std::optional<Reply> refusal = authorizer.refusal(request, settings.open_paths);
    return refusal ? *refusal : agent.answer(request);
  };
  const auto server = settings.listener.port == 0 ? nullptr : HttpServer::start(settings.listener, answer);
  BERTH_TRY(server);
  spdlog::info("measuring the node {}", settings.node);
  while (!stop.stop_requested()) {
    agent.tick(std::chrono::steady_clock::now().time_since_epoch());
    pause(settings.interval, stop);
  }
  return {};
}

}  // namespace berth::agent
