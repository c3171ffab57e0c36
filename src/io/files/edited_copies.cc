#include "io/files/edited_copies.h"

#include <algorithm>
#include <tuple>

#include "api/custom_workload.h"
#include "base/stable_hash.h"

namespace berth {
namespace {

bool is_compared(const api::Object& object) {
  return std::holds_alternative<api::Workload>(object) || std::holds_alternative<api::DisruptionBudget>(object) ||
         std::holds_alternative<api::Node>(object) || api::get_custom<api::CustomWorkload>(object) != nullptr;
}

std::string identity_of(const api::Object& object) {
  const api::Meta& meta = api::meta_of(object);
  return fmt::format("{} {} {}", api::kind_name(object), meta.key(), meta.uid);
}

auto editable(const api::Workload& one) {
  return std::tie(one.selector, one.pod, one.replicas, one.paused, one.strategy, one.max_surge, one.max_unavailable,
                  one.first_ordinal, one.partition, one.claim_templates);
}

auto editable(const api::DisruptionBudget& one) {
  return std::tie(one.selector, one.min_available, one.max_unavailable, one.always_evicts_unready);
}

auto editable(const api::Node& one) { return std::tie(one.meta.labels, one.taints, one.unschedulable); }

template <typename T>
bool differs(const api::Object& one, const api::Object& other) {
  return std::holds_alternative<T>(one) && editable(std::get<T>(one)) != editable(std::get<T>(other));
}

bool has_other_parts(const api::Object& one, const api::Object& other) {
  const auto* before = api::get_custom<api::CustomWorkload>(one);
  const auto* after = api::get_custom<api::CustomWorkload>(other);
  const auto of_part = [](const api::Workload& part) { return editable(part); };
  return before != nullptr && after != nullptr &&
         !std::ranges::equal(before->parts, after->parts, {}, of_part, of_part);
}

/// The order of a mapping's members does not count.
std::uint64_t digest_of(const api::Field& value) {
  using ValueType = api::Document::Type;
  std::uint64_t digest = 0;
  if (value.type() == ValueType::object) {
    for (const api::Field member : value.members()) {
      digest += stable_hash(digest_of(member), member.key());
    }
  } else if (value.type() == ValueType::array) {
    for (const api::Field item : value.items()) {
      digest = stable_hash(digest + digest_of(item), ",");
    }
  } else if (value.type() == ValueType::boolean) {
    digest = value.boolean() ? 1 : 2;
  } else {
    digest = stable_hash(0, value.scalar());
  }
  return digest;
}

}  // namespace

void EditedCopies::catch_up() {
  for (; seen_ < input_.manifests.size(); ++seen_) {
    if (const api::Manifest& manifest = input_.manifests[seen_]; !manifest.is_applied()) {
      ++stored_by_source_[manifest.origin.source.get()];
      if (is_compared(manifest.object)) {
        originals_.try_emplace(identity_of(manifest.object), &manifest);
      }
      if (const auto* workload = std::get_if<api::Workload>(&manifest.object)) {
        workloads_by_uid_.try_emplace(workload->meta.uid, &manifest);
      }
    }
  }
}

EditedCopies::Relation EditedCopies::compare(const api::Manifest& manifest) {
  if (manifest.is_applied() || !is_compared(manifest.object)) {
    return Relation::none;
  }
  catch_up();
  const api::Manifest* const* original = find_in(originals_, identity_of(manifest.object));
  if (original == nullptr) {
    // A workload that was saved and given another name or namespace, to make a second like it.
    const auto* model = std::holds_alternative<api::Workload>(manifest.object)
                            ? find_in(workloads_by_uid_, api::meta_of(manifest.object).uid)
                            : nullptr;
    const bool is_clone = model != nullptr && (*model)->origin.source != manifest.origin.source &&
                          api::kind_name((*model)->object) == api::kind_name(manifest.object);
    return is_clone ? Relation::edited : Relation::none;
  }
  const api::Object& before = (*original)->object;
  const bool is_changed = differs<api::Workload>(before, manifest.object) ||
                          differs<api::DisruptionBudget>(before, manifest.object) ||
                          differs<api::Node>(before, manifest.object) || has_other_parts(before, manifest.object);
  if (is_changed) {
    pairs_.push_back({.original = *original, .copy_source = manifest.origin.source.get()});
  }
  return is_changed ? Relation::edited : Relation::alike;
}

bool EditedCopies::is_edited(const api::Field& object) {
  const std::uint64_t digest = digest_of(object["spec"]);
  return foreign_digests_.try_emplace(object["metadata"]["uid"].string(), digest).first->second != digest;
}

Result<> EditedCopies::check_order() {
  if (!pairs_.empty()) {
    catch_up();
  }
  for (const auto& [original, copy_source] : pairs_) {
    if (stored_by_source_[copy_source] > stored_by_source_[original->origin.source.get()]) {
      return fail("{}", original->locate({.cause = fmt::format("differs from the object with the same uid in {}; if "
                                                               "this is the edited one, give it with --apply",
                                                               *copy_source)}));
    }
  }
  return {};
}

}  // namespace berth
