#include "advice/capacity/replica_source.h"

#include "advice/capacity/capacity.h"
#include "sim/controllers/displacement.h"
#include "sim/controllers/members.h"

namespace berth {

Result<ReplicaSource> ReplicaSource::of(const SimulatedCluster& simulated, const Subject& subject) {
  ReplicaSource source(simulated);
  const auto* name = std::get_if<WorkloadName>(&subject);
  const Result<std::vector<const api::Workload*>> parts =
      name != nullptr ? parts_that_scale(simulated, *name) : std::vector<const api::Workload*>();
  BERTH_TRY(parts);
  for (const api::Workload* part : *parts) {
    const std::vector<PodId> pods = pods_of(simulated.state(), name_of(*part));
    if (!part->part->members.name.empty()) {
      source.parts_.push_back(part);
      source.number_ =
          std::max(source.number_, part->replicas / std::max<std::int64_t>(1, part->part->pods_per_replica));
      source.examples_.insert(source.examples_.end(),
                              pods.empty() ? 0 : static_cast<std::size_t>(part->part->pods_per_replica),
                              pods.empty() ? PodId{} : pods.back());
    }
  }
  BERTH_TRY(source.parts_.empty() ? source.take_sample(parts->empty() ? subject : Subject(name_of(*parts->front())))
                                  : Result<>());
  return source;
}

Result<> ReplicaSource::take_sample(const Subject& subject) {
  const ClusterState& cluster = simulated_->state();
  const auto* name = std::get_if<WorkloadName>(&subject);
  const Result<api::Pod> sample =
      name != nullptr ? sample_of(*simulated_, *name) : cluster.pod(std::get<PodId>(subject)).object;
  BERTH_TRY(sample);
  if (eviction_outcome_of({.owner = sample->meta.owner}) == EvictionOutcome::tied) {
    return fail("{} runs once on each node, so there are no more copies to count",
                workload_of(sample->meta).to_string());
  }
  const std::optional<PodId> existing = cluster.find_pod(sample->meta.key());
  const Result<api::Pod> sibling = existing ? simulated_->sibling_of(*existing) : sample;
  refusal_ = sibling ? "" : sibling.error().message;
  sample_ = {.pod = sibling.value_or(*sample),
             .workload = simulated_->manifests().find_workload(workload_of(sample->meta))};
  examples_.assign(existing ? 1 : 0, existing.value_or(PodId{}));
  return {};
}

// Its rules on other pods go by its own labels, so it is made from the template. A queue's flavor shows in a sibling.
Result<ReplicaSource::Copy> ReplicaSource::member(const api::Workload& part, std::int64_t ordinal) const {
  Member own = member_at(part, ordinal);
  own.labels.fill_from(*part.pod.labels);
  api::Pod pod{.meta = {.name = own.name,
                        .namespace_name = part.meta.namespace_name,
                        .labels = Shared(own.labels),
                        .owner = Shared(own.owner),
                        .part_of = part.meta.part_of},
               .spec = part.pod.spec};
  std::vector<api::FieldError> unused;
  if (const Admission::Outcome admitted = simulated_->admission().admit(pod, {}, unused); !admitted) {
    return fail("{}", admitted.error().to_string());
  }
  const ClusterState& cluster = simulated_->state();
  const auto sibling =
      std::ranges::find(examples_, part.meta.part_of, [&](PodId one) { return cluster.pod(one).object.meta.part_of; });
  if (sibling != examples_.end() && part.queue_labels) {
    const Shared<api::PodSpec> admitted = fresh_copy(cluster.pod(*sibling).object, "").spec;
    revise(pod.spec, [&](api::PodSpec& spec) {
      std::tie(spec.node_rules, spec.tolerations, spec.handling) =
          std::tie(admitted->node_rules, admitted->tolerations, admitted->handling);
    });
  }
  while (cluster.find_pod(pod.meta.key())) {
    pod.meta.name += "-copy";
  }
  return Copy{.pod = std::move(pod), .workload = &part};
}

const api::Workload* ReplicaSource::workload() const { return parts_.empty() ? sample_.workload : parts_.front(); }

Result<std::vector<ReplicaSource::Copy>> ReplicaSource::next() {
  std::vector<Copy> copies;
  for (const api::Workload* part : parts_) {
    const std::int64_t size = part->part->pods_per_replica;
    for (std::int64_t position = 0; position < size; ++position) {
      Result<Copy> copy = member(*part, (number_ * size) + position);
      BERTH_TRY(copy);
      copies.push_back(std::move(*copy));
    }
  }
  do {
    ++number_;
    if (parts_.empty()) {
      copies = {{.pod = fresh_copy(sample_.pod, fmt::format("{}-copy-{}", sample_.pod.meta.name, number_)),
                 .workload = sample_.workload}};
    }
  } while (parts_.empty() && simulated_->state().find_pod(copies.front().pod.meta.key()));
  return copies;
}

}  // namespace berth
