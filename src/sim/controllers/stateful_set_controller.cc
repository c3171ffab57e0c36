#include <algorithm>
#include <map>

#include "base/text.h"
#include "sim/controllers/claims.h"
#include "sim/controllers/controller.h"

namespace berth {
namespace {

class StatefulSetController final : public Controller {
 public:
  using Controller::Controller;

  void reconcile() override {
    if (!fill()) {
      return;
    }
    for (const PodId surplus : std::exchange(surplus_, {})) {
      client().destroy(surplus);
    }
    // An update replaces one pod at a time, from the highest ordinal down.
    while (!outdated_.empty() && current().unready.empty()) {
      const std::int64_t ordinal = *outdated_.rbegin();
      client().destroy(members_.at(ordinal));
      make(ordinal);
    }
  }

  void forget(PodId pod) override {
    Controller::forget(pod);
    surplus_.erase(pod);
    if (const auto ordinal = ordinal_of(pod)) {
      members_.erase(*ordinal);
      outdated_.erase(*ordinal);
      next_ = std::min(next_, *ordinal);
    }
  }

  [[nodiscard]] std::size_t unmade() const override {
    return static_cast<std::size_t>(workload().replicas) - members_.size() + outdated_.size();
  }

 private:
  [[nodiscard]] std::string name_at(std::int64_t ordinal) const {
    return fmt::format("{}-{}", workload().meta.name, ordinal);
  }
  [[nodiscard]] std::int64_t end_ordinal() const { return workload().first_ordinal + workload().replicas; }

  /// Nothing for a pod outside the set's range.
  [[nodiscard]] std::optional<std::int64_t> ordinal_of(PodId pod) const {
    const std::string& name = client().state().pod(pod).object.meta.name;
    const auto ordinal = ordinal_in(name);
    return ordinal && name == name_at(*ordinal) && *ordinal >= workload().first_ordinal && *ordinal < end_ordinal()
               ? ordinal
               : std::nullopt;
  }

  void start() override {
    const api::Workload& spec = workload();
    revision_ = revision(revision_hash_label);
    next_ = spec.first_ordinal;
    members_.clear();
    surplus_.clear();
    for (const std::set<PodId>* pods : {&current().ready, &current().unready, &old().ready, &old().unready}) {
      for (const PodId pod : *pods) {
        const auto ordinal = ordinal_of(pod);
        if (!ordinal) {
          surplus_.insert(pod);
          continue;
        }
        members_[*ordinal] = pod;
        if (old().contains(pod) && spec.strategy == api::UpdateStrategy::rolling &&
            *ordinal >= spec.first_ordinal + spec.partition) {
          outdated_.insert(*ordinal);
        }
      }
    }
  }

  /// Makes the missing pods, as far as the order allows, and says whether it got to the end.
  bool fill() {
    for (; next_ < end_ordinal(); ++next_) {
      if (!members_.contains(next_) &&
          !client().state().find_pod(workload().meta.namespace_name + "/" + name_at(next_))) {
        make(next_);
      }
      const PodId* pod =
          find_in(members_, next_);  // Null while a pod that is not ours, or is terminating, has the name.
      if (workload().ordered && (pod == nullptr || current().unready.contains(*pod) || old().unready.contains(*pod))) {
        return false;
      }
    }
    return true;
  }

  void make(std::int64_t ordinal) {
    api::Labels labels{{"statefulset.kubernetes.io/pod-name", name_at(ordinal)},
                       {"apps.kubernetes.io/pod-index", std::to_string(ordinal)},
                       {std::string(revision_hash_label), revision_}};
    const api::Owner owner = api::owner_reference(api::WorkloadKind::stateful_set, workload().meta.name);
    api::Pod pod = admitted(draft(std::move(labels), owner));
    pod.meta.name = name_at(ordinal);
    apply_claim_templates(client().state(), workload(), pod);
    members_[ordinal] = create(std::move(pod), name_at(ordinal));
  }

  std::string revision_;
  std::map<std::int64_t, PodId> members_;
  std::set<std::int64_t> outdated_;
  std::set<PodId> surplus_;
  std::int64_t next_ = 0;  ///< Every ordinal below this has been dealt with.
};

}  // namespace

std::optional<std::int64_t> ordinal_in(std::string_view pod_name) {
  return parse_integer(pod_name.substr(pod_name.rfind('-') + 1));
}

std::unique_ptr<Controller> make_stateful_set_controller(ControllerClient& client, api::Workload workload,
                                                         api::Origin origin, std::uint64_t position) {
  return std::make_unique<StatefulSetController>(client, std::move(workload), std::move(origin), position);
}

}  // namespace berth
