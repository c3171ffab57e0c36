#include "state/pod_index.h"

#include <algorithm>
#include <limits>

namespace berth {
namespace {

std::vector<api::Port> host_ports_of(const api::Containers& containers, const api::Features& features) {
  const api::ContainerRole first =
      features.has(api::Feature::sidecar_host_ports) ? api::ContainerRole::sidecar : api::ContainerRole::main;
  std::vector<api::Port> ports;
  for (const api::Container& container : containers.list) {
    for (const api::Port& port : container.ports) {
      if (port.host_port > 0 && container.role >= first) {
        ports.push_back(port);
      }
    }
  }
  return ports;
}

std::string group_of(const api::Pod& pod) {
  const api::GangSpec& gang = pod.spec->handling->gang;
  std::string name = pod.meta.labels->value_or(api::pod_group_label, gang.group);
  if (name.empty() && gang.spelling == api::GangSpec::Spelling::leader_worker_set) {
    name = pod.meta.labels->value_or(api::leader_group_label, "");
  }
  return name.empty() ? "" : pod.meta.namespace_name + "/" + name;
}

}  // namespace

bool PodIndex::ShapeKey::operator==(const ShapeKey& other) const {
  return *spec == *other.spec && *labels == *other.labels && *owner == *other.owner &&
         namespace_name == other.namespace_name;
}

PodIndex::ShapeKey PodIndex::key_of(const PodShape& shape) {
  return {.namespace_name = shape.namespace_name, .labels = &shape.labels, .owner = &shape.owner, .spec = &shape.spec};
}

template <typename Visit>
void PodIndex::for_each_filing(const PodShape& shape, Visit visit) {
  visit(by_namespace_, shape.namespace_name);
  for (const auto& [key, value] : *shape.labels) {
    if (Postings* postings = find_in(by_label_, key)) {
      visit(*postings, value);
    }
  }
}

template <typename Visit>
void PodIndex::for_each_candidate(const Anchor& anchor, Visit visit) const {
  if (anchor.postings == nullptr) {
    for (const auto& [key, shape] : shapes_) {
      visit(*shape);
    }
    return;
  }
  for (const std::string& value : anchor.values) {
    for (PodShape* shape : anchor.postings->at(value).shapes) {
      visit(*shape);
    }
  }
}

std::vector<const PodShape*> PodIndex::shapes_in(const SelectorCounts& selector_counts) const {
  std::vector<const PodShape*> shapes;
  for_each_candidate(all_selector_counts_.at(selector_counts.selection).anchor, [&](const PodShape& shape) {
    if (shape.is_selected_by(selector_counts)) {
      shapes.push_back(&shape);
    }
  });
  return shapes;
}

PodShape& PodIndex::acquire(const api::Pod& pod) {
  const ShapeKey wanted{.namespace_name = pod.meta.namespace_name,
                        .labels = &pod.meta.labels,
                        .owner = &pod.meta.owner,
                        .spec = &pod.spec};
  if (const auto* known = find_in(shapes_, wanted)) {
    ++(*known)->pods;
    return **known;
  }
  auto made = std::make_unique<PodShape>(PodShape{.serial = next_serial_++,
                                                  .namespace_name = pod.meta.namespace_name,
                                                  .labels = pod.meta.labels,
                                                  .owner = pod.meta.owner,
                                                  .spec = pod.spec,
                                                  .priority = pod.priority(),
                                                  .demands = demands_of(*pod.spec->containers, features_, resources_),
                                                  .host_ports = host_ports_of(*pod.spec->containers, features_),
                                                  .group = group_of(pod),
                                                  .pods = 1});
  PodShape& shape = *made;
  shapes_.emplace(key_of(shape), std::move(made));
  for (SelectorCounts* selector_counts : unanchored_) {
    link_if_selected(*selector_counts, shape);
  }
  for_each_filing(shape, [&](Postings& postings, const std::string& value) {
    Posting& posting = postings[value];
    posting.shapes.insert(&shape);
    for (SelectorCounts* selector_counts : posting.all_selector_counts) {
      link_if_selected(*selector_counts, shape);
    }
  });
  hold_terms(shape);
  return shape;
}

void PodIndex::hold_terms(PodShape& shape) {
  for (const api::PodTerm& term : *shape.spec->pod_terms) {
    std::shared_ptr<SelectorCounts> target = selector_counts({Scope::of(term, shape.namespace_name)});
    const auto same = std::ranges::find_if(target->held, [&](const HeldTerm& held) {
      return held.repels == term.repels && held.weight == term.weight && held.topology_key == term.topology_key;
    });
    const auto position = static_cast<std::size_t>(same - target->held.begin());
    if (same == target->held.end()) {
      target->held.push_back({.topology_key = term.topology_key, .repels = term.repels, .weight = term.weight});
    }
    shape.terms.push_back({.selector_counts = std::move(target), .position = position});
  }
}

void PodIndex::release(PodShape& shape) {
  if (--shape.pods > 0) {
    return;
  }
  for_each_filing(shape, [&](Postings& postings, const std::string& value) {
    const auto posting = postings.find(value);
    posting->second.shapes.erase(&shape);
    if (posting->second.shapes.empty() && posting->second.all_selector_counts.empty()) {
      postings.erase(posting);
    }
  });
  shapes_.erase(shapes_.find(key_of(shape)));
}

void PodIndex::count(PodShape& shape, const NodeCount& change) {
  shape.placed.add(change);
  for (SelectorCounts* selector_counts : shape.selected_by) {
    selector_counts->pods.add(change);
  }
  for (const PodShape::Term& term : shape.terms) {
    term.held().holders.add(change);
  }
}

bool PodIndex::selects(const Selection& selection, const PodShape& shape) const {
  return std::ranges::all_of(selection, [&](const Scope& scope) {
    return scope.selector && scope.selector->matches(*shape.labels) &&
           (std::ranges::binary_search(scope.namespaces, shape.namespace_name) ||
            (scope.namespace_selector && scope.namespace_selector->matches(listers_.labels_of(shape.namespace_name))));
  });
}

void PodIndex::link_if_selected(SelectorCounts& selector_counts, PodShape& shape) const {
  if (selects(selector_counts.selection, shape)) {
    shape.selected_by.push_back(&selector_counts);
    for (const NodeCount& count : shape.placed) {
      selector_counts.pods.add(count);
    }
  }
}

PodIndex::Postings& PodIndex::postings_for(const std::string& key) {
  const auto [entry, added] = by_label_.try_emplace(key);
  if (added) {
    for (const auto& [shape_key, shape] : shapes_) {
      if (const std::string* value = shape->labels->find(key)) {
        entry->second[*value].shapes.insert(shape.get());
      }
    }
  }
  return entry->second;
}

PodIndex::Anchor PodIndex::choose_anchor(const Selection& selection) {
  Anchor best;
  std::size_t lowest_cost = std::numeric_limits<std::size_t>::max();
  const auto consider = [&](Postings& postings, const std::vector<std::string>& values) {
    std::size_t cost = 0;
    for (const std::string& value : values) {
      const Posting* posting = find_in(postings, value);
      cost += posting != nullptr ? posting->shapes.size() + posting->all_selector_counts.size() : 0;
    }
    if (cost < lowest_cost) {
      lowest_cost = cost;
      best = {.postings = &postings, .values = values};
    }
  };
  for (const Scope& scope : selection) {
    if (!scope.selector) {
      return {.postings = &by_namespace_};
    }
    for (const api::Requirement& requirement : scope.selector->requirements()) {
      if (requirement.op == api::Operator::in) {
        consider(postings_for(requirement.key), requirement.values);
      }
    }
    if (!scope.namespace_selector) {
      consider(by_namespace_, scope.namespaces);
    }
  }
  best.values.erase(std::unique(best.values.begin(), best.values.end()), best.values.end());
  return best;
}

std::shared_ptr<SelectorCounts> PodIndex::selector_counts(const Selection& selection) {
  if (const Entry* known = find_in(all_selector_counts_, selection)) {
    return known->selector_counts;
  }
  if (all_selector_counts_.size() >= sweep_at_) {
    sweep();
  }
  Anchor anchor = choose_anchor(selection);
  auto made = std::make_shared<SelectorCounts>(SelectorCounts{.selection = selection});
  if (anchor.postings == nullptr) {
    unanchored_.push_back(made.get());
  } else {
    for (const std::string& value : anchor.values) {
      (*anchor.postings)[value].all_selector_counts.push_back(made.get());
    }
  }
  for_each_candidate(anchor, [&](PodShape& shape) { link_if_selected(*made, shape); });
  all_selector_counts_.emplace(selection, Entry{.selector_counts = made, .anchor = std::move(anchor)});
  return made;
}

void PodIndex::unlink(const Entry& entry) {
  for_each_candidate(entry.anchor,
                     [&](PodShape& shape) { std::erase(shape.selected_by, entry.selector_counts.get()); });
  entry.selector_counts->pods = {};
}

void PodIndex::reselect_namespaces() {
  for (const auto& [selection, entry] : all_selector_counts_) {
    if (std::ranges::any_of(selection,
                            [](const Scope& s) { return s.namespace_selector && !s.namespace_selector->empty(); })) {
      unlink(entry);
      for_each_candidate(entry.anchor, [&](PodShape& shape) { link_if_selected(*entry.selector_counts, shape); });
    }
  }
}

void PodIndex::sweep() {
  absl::flat_hash_set<const Postings*> anchoring;
  absl::erase_if(all_selector_counts_, [&](const auto& item) {
    const Entry& entry = item.second;
    if (entry.selector_counts.use_count() > 1) {
      anchoring.insert(entry.anchor.postings);
      return false;
    }
    unlink(entry);
    if (entry.anchor.postings == nullptr) {
      std::erase(unanchored_, entry.selector_counts.get());
    }
    for (const std::string& value : entry.anchor.values) {
      const auto posting = entry.anchor.postings->find(value);
      std::erase(posting->second.all_selector_counts, entry.selector_counts.get());
      if (posting->second.shapes.empty() && posting->second.all_selector_counts.empty()) {
        entry.anchor.postings->erase(posting);
      }
    }
    return true;
  });
  std::erase_if(by_label_, [&](const auto& item) { return item.second.empty() && !anchoring.contains(&item.second); });
  sweep_at_ = std::max(first_sweep, 2 * all_selector_counts_.size());
}

}  // namespace berth
