#include "operators/expansion.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <set>

#include "api/custom_workload.h"
#include "base/string_map.h"
#include "base/text.h"

namespace berth::operators {
namespace {

using Identity = std::tuple<std::string, std::string, std::string, std::string>;

Identity identity_of(const std::string& namespace_name, const api::Owner& owner) {
  return {namespace_name, owner.kind_name, owner.name, owner.part};
}

Identity identity_of(const api::Workload& one) {
  return identity_of(one.meta.namespace_name,
                     one.part ? *one.meta.part_of : api::owner_reference(one.kind, one.meta.name));
}

void require_label(const std::string& key, api::NodeRules& rules) {
  rules.required.resize(std::max<std::size_t>(1, rules.required.size()));
  std::ranges::for_each(rules.required, [&](api::NodeTerm& term) { term.labels.add(api::Requirement{.key = key}); });
}

void borrow(const api::Workload& lender, api::Workload& borrower) {
  api::Part part = *borrower.part;
  const api::TemplateLoan loan = part.loan.value_or(api::TemplateLoan());
  if (loan.takes_all) {
    borrower.pod = lender.pod;
    if (borrower.selector.requirements().size() == 1) {  // It has only the one on its revisions.
      borrower.selector.add(lender.selector);
    }
    part.holder = loan.lender;
    part.written = lender.pod.spec;
    part.places = {{.in_object = "/spec/template"}};
  }
  revise(borrower.pod.spec, [&](api::PodSpec& spec) {
    const Shared<api::Containers> own = spec.containers;
    spec = loan.takes_rules ? *lender.pod.spec : spec;
    spec.containers = loan.takes_resources ? lender.pod.spec->containers : own;
  });
  if (loan.takes_rules) {  // A patch to one of those fields would hide all the lender's others.
    std::erase_if(part.places, [](const api::FieldPlace& one) { return !one.in_template.ends_with("/resources"); });
  }
  part.required_node_label = lender.part ? lender.part->required_node_label : "";
  borrower.part = std::make_shared<const api::Part>(std::move(part));
}

class Expansion {
 public:
  explicit Expansion(api::Input& input) : input_(input) {}

  void run() {
    replace_with_parts();
    for (api::Manifest& manifest : input_.manifests) {
      if (auto* workload = std::get_if<api::Workload>(&manifest.object); workload != nullptr && workload->part) {
        parts_[workload->meta.namespace_name].push_back(workload);
      }
    }
    settle_loans();
    for (api::Manifest& manifest : input_.manifests) {
      tie(manifest.object);
    }
    for (const auto& [namespace_name, parts] : parts_) {
      std::ranges::for_each(parts, [&](api::Workload* part) { complete(*part); });
    }
    tie_autoscalers();
  }

 private:
  void leave_unjudged(const api::Meta& meta, const std::string& qualified_kind, std::string reason) {
    if (meta.uid.empty()) {
      input_.not_judged.push_back({.object = fmt::format("{}/{}/{}", meta.namespace_name,
                                                         lower_case(split(qualified_kind, ".").front()), meta.name),
                                   .kind = qualified_kind,
                                   .reason = std::move(reason)});
    }
  }

  // One that another owns, as a RayJob does its RayCluster, is spoken for.
  void replace_with_parts() {
    std::set<Identity> present;
    for (const api::Manifest& manifest : input_.manifests) {
      if (const auto* custom = api::get_custom<api::CustomWorkload>(manifest.object)) {
        present.emplace(custom->meta.namespace_name, api::kind_name(manifest.object), custom->meta.name, "");
      }
    }
    std::deque<api::Manifest> all;
    for (; !input_.manifests.empty(); input_.manifests.pop_front()) {
      api::Manifest& manifest = input_.manifests.front();
      const auto* custom = api::get_custom<api::CustomWorkload>(manifest.object);
      if (custom == nullptr) {
        all.push_back(std::move(manifest));
      } else if (!present.contains(identity_of(custom->meta.namespace_name, *custom->meta.owner))) {
        for (const api::Workload& part : custom->parts) {
          all.push_back({.object = part, .origin = {.source = manifest.origin.source, .line = manifest.origin.line}});
        }
        if (!custom->why_not_judged.empty()) {
          leave_unjudged(custom->meta, custom->qualified_kind, custom->why_not_judged);
        }
      }
    }
    input_.manifests = std::move(all);
  }

  // A part that is stored changes with a lender that is applied, so it is then applied too.
  void settle_loans() {
    std::map<std::pair<Identity, bool>, const api::Workload*> lenders;
    for (const api::Manifest& manifest : input_.manifests) {
      if (const auto* workload = std::get_if<api::Workload>(&manifest.object)) {
        lenders[{identity_of(*workload), manifest.is_applied()}] = workload;
      }
    }
    for (std::size_t position = 0, end = input_.manifests.size(); position < end; ++position) {
      auto* part = std::get_if<api::Workload>(&input_.manifests[position].object);
      if (part == nullptr || !part->part || !part->part->loan) {
        continue;
      }
      const api::Owner lender = part->part->loan.value_or(api::TemplateLoan()).lender;
      const Identity wanted = identity_of(part->meta.namespace_name, lender);
      const api::Workload* const* applied = find_in(lenders, std::pair(wanted, true));
      const api::Workload* const* stored = find_in(lenders, std::pair(wanted, false));
      if (applied != nullptr && !lenders.contains({identity_of(*part), true})) {
        auto& again = std::get<api::Workload>(input_.manifests.emplace_back(input_.manifests[position]).object);
        again.meta.uid.clear();
        borrow(**applied, again);
        parts_[again.meta.namespace_name].push_back(&again);
      }
      if (applied != nullptr || stored != nullptr) {
        borrow(applied != nullptr && (part->meta.uid.empty() || stored == nullptr) ? **applied : **stored, *part);
      } else {
        leave_unjudged(part->meta, api::qualified_kind(part->part->kind, part->part->api_version),
                       fmt::format("its pods depend on the {:.64} {:.253}, which is not in the input", lender.kind_name,
                                   lender.name));
        part->finished = true;
      }
    }
  }

  /// Null if it is of none.
  const api::Workload* part_of(const api::Meta& meta, const Shared<api::Labels>& labels) {
    const std::vector<api::Workload*>* parts = meta.owner ? find_in(parts_, meta.namespace_name) : nullptr;
    if (parts == nullptr) {
      return nullptr;
    }
    const auto [known, is_new] = by_labels_.try_emplace(std::pair(parts, labels));
    if (is_new) {
      const auto found =
          std::ranges::find_if(*parts, [&](const api::Workload* one) { return is_of_part(*labels, *one); });
      known->second = found != parts->end() ? *found : nullptr;
    }
    return known->second;
  }

  void tie(api::Object& object) {
    if (auto* pod = std::get_if<api::Pod>(&object)) {
      if (const api::Workload* part = part_of(pod->meta, pod->meta.labels)) {
        pod->meta.part_of = part->meta.part_of;
        const api::Pod*& youngest = witnesses_[identity_of(*part)];
        youngest = youngest == nullptr || pod->meta.created >= youngest->meta.created ? pod : youngest;
      }
    } else if (auto* workload = std::get_if<api::Workload>(&object); workload != nullptr && !workload->part) {
      if (const api::Workload* part = part_of(workload->meta, workload->pod.labels)) {
        workload->meta.part_of = part->meta.part_of;
      }
    } else if (workload != nullptr) {
      for (const api::Container& container : workload->part->written->containers->list) {
        written_[identity_of(*workload)].insert(container.name);
      }
    }
  }

  /// A container that no manifest has is the operator's. One that copies another's requests follows those.
  void learn_containers(const api::Pod& pod, const api::Workload& part, api::Containers& containers) {
    const std::set<std::string>& written = written_[identity_of(part)];
    const std::vector<api::Container>& seen = pod.spec->containers->list;
    for (api::Container container : seen) {
      const auto is_its_model = [&](const api::Container& other) {
        return container.role == api::ContainerRole::init && other.role == api::ContainerRole::main &&
               other.requests == container.requests;
      };
      if (written.contains(container.name) || std::ranges::any_of(seen, is_its_model)) {
        continue;
      }
      container.granted.reset();
      std::erase_if(containers.list, [&](const api::Container& one) { return one.name == container.name; });
      const bool is_main = container.role == api::ContainerRole::main;
      containers.list.insert(is_main
                                 ? containers.list.end()
                                 : std::ranges::find(containers.list, api::ContainerRole::main, &api::Container::role),
                             std::move(container));
    }
  }

  void complete(api::Workload& part) {
    revise(part.pod.spec, [&](api::PodSpec& spec) {
      if (const api::Pod* const* witness = find_in(witnesses_, identity_of(part))) {
        revise(spec.containers, [&](api::Containers& containers) { learn_containers(**witness, part, containers); });
      }
      if (const std::string& key = part.part->required_node_label; !key.empty()) {
        revise(spec.node_rules, [&](api::NodeRules& rules) { require_label(key, rules); });
      }
    });
  }

  void tie_autoscalers() {
    std::vector<api::Autoscaler> all;
    for (api::Autoscaler& scaler : input_.autoscalers) {
      std::set<Identity> targets;
      for (const api::Workload* part : parts_[scaler.meta.namespace_name]) {
        if (std::optional<api::Autoscaler> own = for_part(scaler, *part);
            own && targets.insert(identity_of(*part)).second) {
          all.push_back(std::move(*own));
        }
      }
      if (targets.empty()) {
        all.push_back(std::move(scaler));
      }
    }
    input_.autoscalers = std::move(all);
    input_.autoscaler_positions.clear();
  }

  api::Input& input_;
  std::map<std::string, std::vector<api::Workload*>> parts_;  ///< By namespace.
  absl::flat_hash_map<std::pair<const void*, Shared<api::Labels>>, const api::Workload*> by_labels_;
  std::map<Identity, const api::Pod*> witnesses_;
  std::map<Identity, std::set<std::string>> written_;  ///< The names of containers, before and after a change.
};

}  // namespace

void expand_custom_workloads(api::Input& input) {
  if (std::ranges::any_of(input.manifests, [](const api::Manifest& one) {
        return api::get_custom<api::CustomWorkload>(one.object) != nullptr;
      })) {
    Expansion(input).run();
  }
}

}  // namespace berth::operators
