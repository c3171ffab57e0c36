#include "sim/hooks.h"

#include <algorithm>
#include <set>

#include "sim/workload_name.h"

namespace berth {
namespace {

api::Hook hook_of(const api::Manifest& manifest) {
  return manifest.is_applied() ? api::meta_of(manifest.object).hook : api::Hook::none;
}

bool is_upgrade(const api::Input& input) {
  std::set<WorkloadName> present;
  std::vector<WorkloadName> applied;
  for (const api::Manifest& manifest : input.manifests) {
    const auto* workload = std::get_if<api::Workload>(&manifest.object);
    const auto* pod = std::get_if<api::Pod>(&manifest.object);
    if (!manifest.is_applied() && (workload != nullptr || pod != nullptr)) {
      present.insert(workload != nullptr ? name_of(*workload) : workload_of(pod->meta));
    } else if (workload != nullptr && hook_of(manifest) == api::Hook::none) {
      applied.push_back(name_of(*workload));
    }
  }
  return std::ranges::any_of(applied, [&](const WorkloadName& name) { return present.contains(name); });
}

}  // namespace

void resolve_hooks(api::Input& input) {
  using enum api::Hook;
  if (std::ranges::all_of(input.manifests, [](const api::Manifest& manifest) { return hook_of(manifest) == none; })) {
    return;
  }
  input.is_upgrade = is_upgrade(input);
  for (api::Manifest& manifest : input.manifests) {
    // What else an install has made, such as a PriorityClass, is still there.
    const bool has_run = input.is_upgrade && (std::holds_alternative<api::Workload>(manifest.object) ||
                                              std::holds_alternative<api::Pod>(manifest.object));
    api::Hook& hook = std::visit([](auto& object) -> api::Hook& { return object.meta.hook; }, manifest.object);
    if (hook == before_install) {
      hook = has_run ? never : before;
    } else if (hook == after_install) {
      hook = has_run ? never : after;
    } else if (hook == after_install_or_before) {
      hook = input.is_upgrade ? before : after;
    }
  }
  std::erase_if(input.manifests, [](const api::Manifest& manifest) { return hook_of(manifest) == never; });
}

std::uint64_t turn_of(const api::Input& input, std::size_t position) {
  switch (hook_of(input.manifests[position])) {
    case api::Hook::before:
      return 0;
    case api::Hook::after:
      return input.manifests.size() + 1;
    default:
      return position + 1;
  }
}

}  // namespace berth
