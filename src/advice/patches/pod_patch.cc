#include "advice/patches/pod_patch.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/directive_fields.h"
#include "api/pod_json.h"
#include "api/resources.h"

namespace berth::patches {
namespace {

using Path = Json::json_pointer;

/// The entries of `after` that differ from `before`.
Json changed(const api::ResourceList& before, const api::ResourceList& after) {
  Json json = Json::object();
  for (const auto& [name, quantity] : after) {
    if (before.value_or(name, {}) != quantity) {
      json[name] = api::format_quantity(name, quantity);
    }
  }
  return json;
}

/// A path can only be added under one that is there, and an empty list or mapping need not be.
class Patcher {
 public:
  Patcher(const SpecChange& change, const std::string& root)
      : written_(change.written),
        before_(change.before),
        after_(change.after),
        is_guess_(change.is_guess),
        root_(root) {
    if (change.is_stored_pod_remade) {
      drop_label_keys();
    }
  }

  Json patch() && {
    patch_handling();
    patch_directives();
    patch_tolerations();
    patch_node_rules();
    patch_pod_terms(false);
    patch_pod_terms(true);
    patch_spread();
    patch_containers();
    return std::move(operations_);
  }

 private:
  void add(const Path& path, Json value) {
    operations_.push_back({{"op", "add"}, {"path", path.to_string()}, {"value", std::move(value)}});
  }
  void remove(const Path& path) { operations_.push_back({{"op", "remove"}, {"path", path.to_string()}}); }

  /// Moves a required term to the end of a list of `count` preferred ones, as the member `field` of a new entry.
  void prefer(const Path& term, const Path& list, std::size_t count, const char* field, std::int32_t weight) {
    const Json entry{{"weight", weight}};
    count == 0 ? add(list, Json::array({entry})) : add(list / "-", entry);
    operations_.push_back({{"op", "move"}, {"from", term.to_string()}, {"path", (list / count / field).to_string()}});
  }

  /// The API server has written these into the selectors, and refuses a new pod that has them in both places.
  void drop_label_keys() {
    std::map<std::pair<bool, bool>, std::size_t> seen;
    for (const api::PodTerm& term : *before_.pod_terms) {
      const Path list = root_ / "affinity" / (term.repels ? "podAntiAffinity" : "podAffinity");
      const std::size_t position = seen[{term.repels, term.required()}]++;
      const Path path =
          term.required() ? list / required_key / position : list / preferred_key / position / "podAffinityTerm";
      if (!term.match_label_keys.empty()) {
        remove(path / "matchLabelKeys");
      }
      if (!term.mismatch_label_keys.empty()) {
        remove(path / "mismatchLabelKeys");
      }
    }
    for (std::size_t position = 0; position < before_.spread->size(); ++position) {
      if (!(*before_.spread)[position].match_label_keys.empty()) {
        remove(root_ / "topologySpreadConstraints" / position / "matchLabelKeys");
      }
    }
  }

  void patch_handling() {
    if (after_.handling->scheduler_name != before_.handling->scheduler_name) {
      add(root_ / "schedulerName", after_.handling->scheduler_name);
    }
    if (after_.handling->gates != before_.handling->gates) {
      add(root_ / "schedulingGates", Json::array());
    }
  }

  void patch_tolerations() {
    const auto added = std::span(*after_.tolerations).subspan(before_.tolerations->size());
    if (written_.tolerations && !is_guess_) {
      for (const api::Toleration& toleration : added) {
        add(root_ / "tolerations" / "-", encode_toleration(toleration));
      }
    } else if (!added.empty()) {
      Json all = Json::array();
      std::ranges::transform(is_guess_ ? std::span(*after_.tolerations) : added, std::back_inserter(all),
                             encode_toleration);
      add(root_ / "tolerations", std::move(all));
    }
  }

  void patch_node_rules() {
    const api::NodeRules& before = *before_.node_rules;
    const api::NodeRules& after = *after_.node_rules;
    for (const auto& [key, value] : before.selector) {
      if (!after.selector.contains(key)) {
        remove(root_ / "nodeSelector" / key);
      }
    }
    for (const auto& [key, value] : after.selector) {
      if (const std::string* old = before.selector.find(key); old == nullptr || *old != value) {
        add(root_ / "nodeSelector" / key, value);
      }
    }
    const Path affinity = root_ / "affinity" / "nodeAffinity";
    for (std::size_t count = before.preferred.size(); count < after.preferred.size(); ++count) {
      prefer(affinity / required_key / "nodeSelectorTerms" / 0, affinity / preferred_key, count, "preference",
             after.preferred[count].weight);
    }
    if (after.required.empty() && !before.required.empty()) {
      remove(affinity / required_key);
    } else if (after.required != before.required) {
      Json terms = Json::array();
      std::ranges::transform(after.required, std::back_inserter(terms), encode_node_term);
      add(affinity / required_key / "nodeSelectorTerms", std::move(terms));
    }
  }

  void patch_pod_terms(bool repelling) {
    const Path affinity = root_ / "affinity" / (repelling ? "podAntiAffinity" : "podAffinity");
    auto preferred = static_cast<std::size_t>(std::ranges::count_if(
        *before_.pod_terms, [&](const api::PodTerm& term) { return term.repels == repelling && !term.required(); }));
    std::size_t kept = 0;
    for (std::size_t position = 0; position < before_.pod_terms->size(); ++position) {
      const api::PodTerm& term = (*after_.pod_terms)[position];
      if (term.repels != repelling || !(*before_.pod_terms)[position].required()) {
        continue;
      }
      if (term.required()) {
        ++kept;
      } else {
        prefer(affinity / required_key / kept, affinity / preferred_key, preferred++, "podAffinityTerm", term.weight);
      }
    }
  }

  // A fix changes these only on a pod that has one of them, so the annotations are there.
  void patch_directives() {
    for (const auto& [key, text] : api::directive_fields) {
      if (const std::string& after = (*after_.directives).*text; after != (*before_.directives).*text) {
        const Path path = root_.parent_pointer() / "metadata" / "annotations" / std::string(key);
        after.empty() ? remove(path) : add(path, after);
      }
    }
  }

  void patch_spread() {
    for (std::size_t position = 0; position < before_.spread->size(); ++position) {
      const api::SpreadConstraint& before = (*before_.spread)[position];
      const api::SpreadConstraint& after = (*after_.spread)[position];
      const Path path = root_ / "topologySpreadConstraints" / position;
      if (after.honor_taints != before.honor_taints) {
        add(path / "nodeTaintsPolicy", "Honor");
      }
      if (after.honor_node_affinity != before.honor_node_affinity) {
        add(path / "nodeAffinityPolicy", "Honor");
      }
      if (after.max_skew != before.max_skew) {
        add(path / "maxSkew", after.max_skew);
      }
      if (after.hard != before.hard) {
        add(path / "whenUnsatisfiable", "ScheduleAnyway");
      }
      if (before.states_min_domains && (after.min_domains != before.min_domains || after.hard != before.hard)) {
        remove(path / "minDomains");
      }
    }
  }

  void patch_resources(const Path& owner, const api::Container& written, const Json& requests, const Json& limits) {
    const Path path = owner / "resources";
    if (written.requests.empty() && written.limits.empty() && !(requests.empty() && limits.empty())) {
      add(path, Json::object());
    }
    for (const auto& [key, is_there, values] : {std::tuple("requests", !written.requests.empty(), &requests),
                                                std::tuple("limits", !written.limits.empty(), &limits)}) {
      if (is_there) {
        for (const auto& entry : values->items()) {
          add(path / key / entry.key(), entry.value());
        }
      } else if (!values->empty()) {
        add(path / key, *values);
      }
    }
  }

  void patch_container(const api::Container& before, const api::Container& after) {
    const std::vector<api::Container>& all = written_.containers->list;
    const auto written = std::ranges::find(all, before.name, &api::Container::name);
    if (written == all.end()) {
      return;
    }
    const bool is_main = written->role == api::ContainerRole::main;
    const auto first = is_main ? std::ranges::find(all, api::ContainerRole::main, &api::Container::role) : all.begin();
    const Path path = root_ / (is_main ? "containers" : "initContainers") / static_cast<std::size_t>(written - first);
    if (is_guess_) {  // A webhook may have put a container of its own in front.
      operations_.push_back({{"op", "test"}, {"path", (path / "name").to_string()}, {"value", before.name}});
    }
    // Where the template is unknown, any of the pod's requests and limits may be a default, so all are written.
    const api::Container known = is_guess_ && before.requests != after.requests ? api::Container() : before;
    patch_resources(path, is_guess_ ? known : *written, changed(known.requests, after.requests),
                    changed(known.limits, after.limits));
    for (const auto& [key, list] : {std::pair("requests", &written->requests), std::pair("limits", &written->limits)}) {
      for (const auto& [name, amount] : *list) {
        if (!is_guess_ && before.limits.contains(name) && !after.limits.contains(name)) {
          remove(path / "resources" / key / name);
        }
      }
    }
    for (const api::Port& port : before.ports) {
      if (std::ranges::count(after.ports, port) == 0) {
        remove(path / "ports" / port.position / "hostPort");
      }
    }
  }

  void patch_containers() {
    const api::Containers& before = *before_.containers;
    const api::Containers& after = *after_.containers;
    for (std::size_t position = 0; position < before.list.size(); ++position) {
      if (before.list[position] != after.list[position]) {
        patch_container(before.list[position], after.list[position]);
      }
    }
    patch_resources(root_, {.requests = written_.containers->pod_requests, .limits = written_.containers->pod_limits},
                    changed(before.pod_requests, after.pod_requests), changed(before.pod_limits, after.pod_limits));
  }

  const api::PodSpec& written_;
  const api::PodSpec& before_;
  const api::PodSpec& after_;
  bool is_guess_;
  Path root_;
  Json operations_ = Json::array();
};

}  // namespace

Json patch_for(const SpecChange& change, const std::string& root) { return Patcher(change, root).patch(); }

}  // namespace berth::patches
