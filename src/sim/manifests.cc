#include "sim/manifests.h"

#include "base/text.h"

namespace berth {

const api::Workload* Manifests::find_workload(const WorkloadName& name) const {
  const api::Manifest* manifest = find_in(workloads_, name);
  return manifest != nullptr ? &std::get<api::Workload>(manifest->object) : nullptr;
}

std::optional<Manifests::Written> Manifests::written(const PodRecord& pod) const {
  if (index(pod.id) < written_.size() && written_[index(pod.id)].origin.source) {
    return written_[index(pod.id)];
  }
  const api::Manifest* manifest = find_in(workloads_, workload_of(pod.object.meta));
  if (manifest == nullptr) {
    return std::nullopt;
  }
  return Written{
      .origin = manifest->origin, .spec = std::get<api::Workload>(manifest->object).pod.spec, .is_template = true};
}

bool Manifests::is_stateful_name(const std::string& key) const {
  const std::size_t dash = key.rfind('-');
  return stateful_sets_.contains(key.substr(0, dash)) && parse_integer(std::string_view(key).substr(dash + 1));
}

void Manifests::add_workload(const api::Manifest& manifest) {
  const auto& workload = std::get<api::Workload>(manifest.object);
  workloads_.insert_or_assign(name_of(workload), manifest);
  if (!manifest.is_applied() || (workload.kind == api::WorkloadKind::replica_set && !workload.part)) {
    earlier_[name_of(workload)] = workload;
  }
  if (workload.kind == api::WorkloadKind::stateful_set && !workload.meta.part_of) {
    stateful_sets_.insert(workload.meta.key());
  }
}

void Manifests::set_written(PodId pod, Written written) {
  if (written.origin.source || index(pod) < written_.size()) {
    written_.resize(std::max(written_.size(), index(pod) + 1));
    written_[index(pod)] = std::move(written);
  }
}

bool is_same_template(const api::PodTemplate& before, const api::PodTemplate& after) {
  api::Labels labels = *before.labels;
  if (!after.labels->contains(api::template_hash_label)) {
    labels.erase(api::template_hash_label);
  }
  return before.spec == after.spec && before.digest == after.digest && labels == *after.labels &&
         (after.restarted_at.empty() || after.restarted_at == before.restarted_at);
}

std::optional<bool> has_update_revision(const api::Meta& pod, const api::Workload& set) {
  const std::string* revision = pod.labels->find(revision_hash_label);
  return revision != nullptr && !set.update_revision.empty() ? std::optional(*revision == set.update_revision)
                                                             : std::nullopt;
}

}  // namespace berth
