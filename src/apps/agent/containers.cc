#include "apps/agent/containers.h"

#include <algorithm>

#include "apps/agent/kernel_files.h"

namespace berth::agent {
namespace {

constexpr std::string_view hexadecimal = "0123456789abcdef";

/// "ID", "cri-containerd-ID.scope" or "docker-ID.scope". CRI-O's monitor has a group beside its container's.
std::string container_id_in(std::string_view name) {
  constexpr std::size_t length = 64;
  const std::string_view stem = name.substr(0, name.rfind(".scope"));
  const std::string_view id = stem.substr(stem.find_last_of("-:") + 1);
  const bool is_id = id.size() == length && id.find_first_not_of(hexadecimal) == std::string_view::npos;
  return is_id && !name.starts_with("crio-conmon-") ? std::string(id) : "";
}

/// "podUID", or "kubepods-burstable-podUID.slice" with underscores for the hyphens. A static pod's has no hyphens.
std::string pod_uid_in(std::string_view name) {
  constexpr std::size_t shortest = 32;
  const std::string_view stem = name.substr(0, name.rfind(".slice"));
  const std::size_t start = stem.rfind("pod");
  std::string uid(start == std::string_view::npos ? "" : stem.substr(start + 3));
  std::ranges::replace(uid, '_', '-');
  const bool is_uid =
      uid.size() >= shortest && std::ranges::all_of(uid, [&](char c) { return c == '-' || hexadecimal.contains(c); });
  return is_uid ? uid : "";
}

void search(const std::filesystem::path& folder, const std::string& pod_uid, int depth,
            std::vector<ContainerGroup>& found) {
  for (const std::filesystem::path& child : folders_in(folder)) {
    const std::string name = child.filename().string();
    if (std::string id = container_id_in(name); !id.empty()) {
      found.push_back({.folder = child, .id = std::move(id), .pod_uid = pod_uid});
    } else if (depth > 1) {
      search(child, pod_uid.empty() ? pod_uid_in(name) : pod_uid, depth - 1, found);
    }
  }
}

}  // namespace

std::vector<ContainerGroup> find_containers(const std::filesystem::path& root) {
  constexpr int deepest = 6;
  std::vector<ContainerGroup> found;
  // On a cgroup v1 host the root holds a tree for each controller, none with the files that are read here.
  if (std::error_code unknown; std::filesystem::exists(root / "cgroup.controllers", unknown)) {
    search(root, "", deepest, found);
  }
  return found;
}

Cpus cpus_of(const std::filesystem::path& cgroup) {
  Cpus cpus;
  std::ranges::for_each(folders_in(cgroup), [&](const std::filesystem::path& child) { cpus.merge(cpus_of(child)); });
  return cpus.empty() ? parse_cpus(word_in(cgroup / "cpuset.cpus.effective")) : cpus;
}

std::vector<std::string> threads_of(const std::filesystem::path& cgroup) {
  std::vector<std::string> threads = words_in(cgroup / "cgroup.threads");
  for (const std::filesystem::path& child : folders_in(cgroup)) {
    std::ranges::move(threads_of(child), std::back_inserter(threads));
  }
  return threads;
}

}  // namespace berth::agent
