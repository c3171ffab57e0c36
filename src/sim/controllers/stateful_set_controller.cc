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

  void act() override {
    const bool is_filled = fill();
    if (is_filled || !workload().ordered) {
      std::ranges::for_each(std::exchange(surplus_, {}), [&](PodId surplus) { destroy(surplus); });
    }
    if (!is_filled) {
      return;
    }
    // An update goes from the highest ordinal down.
    const std::int64_t most = most_unavailable();
    while (!outdated_.empty() && std::ssize(current().unready) < most) {
      if (!(workload().ordered && most > 1 ? replace_in_order(most) : replace_highest())) {
        return;
      }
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
  [[nodiscard]] bool replaces_old_pods() const override { return !outdated_.empty(); }
  [[nodiscard]] std::int64_t most_unavailable() const {
    const bool counts = client().state().features().has(api::Feature::max_unavailable_stateful_set);
    return counts ? std::max<std::int64_t>(1, workload().max_unavailable.rounded_down(workload().replicas)) : 1;
  }

  bool replace_highest() {
    const std::int64_t ordinal = *outdated_.rbegin();
    destroy(members_.at(ordinal));
    return make(ordinal);
  }

  /// The pods go together, and come back one by one.
  bool replace_in_order(std::int64_t count) {
    for (; count > 0 && !outdated_.empty(); --count) {
      destroy(members_.at(*outdated_.rbegin()));
    }
    return fill();
  }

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
    for (const PodId pod : pods()) {
      const auto ordinal = ordinal_of(pod);
      if (!ordinal) {
        surplus_.insert(pod);
        continue;
      }
      members_[*ordinal] = pod;
      if (old().contains(pod) && spec.strategy == api::UpdateStrategy::rolling && !is_held_back(*ordinal)) {
        outdated_.insert(*ordinal);
      }
    }
  }

  [[nodiscard]] bool is_held_back(std::int64_t ordinal) const {
    return ordinal < workload().first_ordinal + workload().partition;
  }

  /// Makes the missing pods, as far as the order allows, and says whether it got to the end.
  bool fill() {
    for (; next_ < end_ordinal(); ++next_) {
      if (!members_.contains(next_) &&
          !client().state().find_pod(workload().meta.namespace_name + "/" + name_at(next_)) && !make(next_)) {
        return false;
      }
      const PodId* pod =
          find_in(members_, next_);  // Null while a pod that is not ours, or is terminating, has the name.
      if (workload().ordered && (pod == nullptr || current().unready.contains(*pod) || old().unready.contains(*pod))) {
        return false;
      }
    }
    return true;
  }

  bool make(std::int64_t ordinal) {
    api::Labels labels{{"statefulset.kubernetes.io/pod-name", name_at(ordinal)},
                       {"apps.kubernetes.io/pod-index", std::to_string(ordinal)},
                       {std::string(revision_hash_label), revision_}};
    api::Pod pod = draft(labels, api::owner_reference(api::WorkloadKind::stateful_set, workload().meta.name));
    // Below the partition, even a new pod is of the earlier template.
    const api::Workload* earlier = model() ? nullptr : client().manifests().earlier(name_of(workload()));
    const bool is_outdated =
        is_held_back(ordinal) && earlier != nullptr && !is_same_template(earlier->pod, workload().pod);
    if (is_outdated) {
      labels[revision_hash_label] = earlier->update_revision;
      labels.fill_from(*earlier->pod.labels);
      pod.meta.labels = client().pool().labels(std::move(labels));
      pod.spec = earlier->pod.spec;
    }
    pod = admitted(std::move(pod));
    pod.meta.name = name_at(ordinal);
    if (!accepts(client().quotas().check(missing_claims(client().state(), workload(), pod.meta)))) {
      return false;
    }
    apply_claim_templates(client().state(), workload(), pod);
    const std::optional<PodId> made = create(std::move(pod), name_at(ordinal), is_outdated);
    if (made) {
      members_[ordinal] = *made;
    }
    return made.has_value();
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
