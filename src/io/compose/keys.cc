#include "io/compose/keys.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace berth::compose {
namespace {

using api::Field;
using Type = api::Document::Type;

constexpr std::string_view service_keys =
    "annotations attach blkio_config build cap_add cap_drop cgroup cgroup_parent command configs container_name "
    "cpu_count cpu_percent cpu_period cpu_quota cpu_rt_period cpu_rt_runtime cpu_shares cpus cpuset credential_spec "
    "depends_on deploy develop device_cgroup_rules devices dns dns_opt dns_search domainname entrypoint env_file "
    "environment expose extends external_links extra_hosts gpus group_add healthcheck hostname image init ipc "
    "isolation "
    "label_file labels links logging mac_address mem_limit mem_reservation mem_swappiness memswap_limit models "
    "network_mode networks oom_kill_disable oom_score_adj pid pids_limit platform ports post_start pre_stop privileged "
    "profiles provider pull_policy pull_refresh_after read_only restart runtime scale secrets security_opt shm_size "
    "stdin_open stop_grace_period stop_signal storage_opt sysctls tmpfs tty ulimits use_api_socket user userns_mode "
    "uts "
    "volumes volumes_from working_dir";

void check(const Field& mapping, std::string_view keys, void (Field::*complain)(std::string) const = &Field::fail) {
  const std::vector<std::string> names = split(keys, " ");
  const std::vector<std::string_view> known(names.begin(), names.end());
  for (const Field member : mapping.members()) {
    if (!member.key().starts_with("x-") && std::ranges::count(known, member.key()) == 0) {
      (member.*complain)("unknown key" + did_you_mean(member.key(), known));
    }
  }
}

}  // namespace

void check_keys(const Field& service, bool is_for_deploying) {
  const Field deploy = service["deploy"];
  const Field resources = deploy["resources"];
  check(service, service_keys, is_for_deploying ? &Field::fail : &Field::warn);
  check(deploy, "endpoint_mode labels mode placement replicas resources restart_policy rollback_config update_config");
  check(deploy["placement"], "constraints dtcl max_replicas_per_node preferences");
  if (const Field dtcl = deploy["placement"]["dtcl"]; dtcl.type() == Type::object) {
    check(dtcl, "near prefer require topology");
  }
  check(resources, "limits reservations");
  check(resources["limits"], "cpus memory pids");
  check(resources["reservations"], "cpus devices generic_resources memory");
  for (const Field device : resources["reservations"]["devices"].items()) {
    check(device, "capabilities count device_ids driver options");
  }
  for (const Field port : service["ports"].items()) {
    if (port.type() == Type::object) {
      check(port, "app_protocol host_ip mode name protocol published target");
    }
  }
  for (const std::string_view key : {"devices", "runtime", "cpuset", "label_file"}) {
    if (service[key]) {
      service[key].warn("berth does not read this, though it may bear on where the service can run");
    }
  }
}

void list_unread(const Field& field, const std::string& path, const std::vector<bool>& visited,
                 std::vector<api::FieldError>& unread) {
  const bool is_list = field.type() == Type::array;
  if (field.type() != Type::object && !is_list) {
    return;
  }
  std::size_t position = 0;
  for (const Field child : is_list ? field.items() : field.members()) {
    const std::string own = is_list ? fmt::format("{}[{}]", path, position++)
                                    : fmt::format("{}{}{:.253}", path, path.empty() ? "" : ".", child.key());
    if (visited[child.index()]) {
      list_unread(child, own, visited, unread);
    } else if (!child.key().starts_with("x-")) {
      unread.push_back({.line = child.line(), .field = own, .cause = "dropped"});
    }
  }
}

}  // namespace berth::compose
