#include "sim/admission/provenance.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/string_map.h"
#include "base/text.h"
#include "sim/admission/exclusive.h"

namespace berth {
namespace {

/// Empty for a tag that is no commit. docker/metadata-action writes "sha-" before one.
std::string_view commit_in(std::string_view tag) {
  constexpr std::size_t shortest = 7;
  tag.remove_prefix(tag.starts_with("sha-") ? 4 : 0);
  return tag.size() >= shortest && is_lower_hex(tag) ? tag : "";
}

/// What the record of a binding's repository says of the start of a commit.
struct PushRecord {
  std::set<std::string> commits;
  bool is_on_ref = false;
  bool is_private = false;
};

PushRecord look_up(std::string_view start, const api::RepositoryBinding& binding, const PolicyCache& cache) {
  PushRecord found;
  for (const auto& [name, repository] : cache.repositories) {
    if (repository.full_name != binding.repository) {
      continue;
    }
    found.is_private = found.is_private || repository.is_private;
    for (const api::Push& push : repository.pushes) {
      if (!push.deletes && push.commit.starts_with(start)) {
        found.commits.insert(push.commit);
        found.is_on_ref = found.is_on_ref || matches_pattern(binding.ref, push.ref);
      }
    }
  }
  return found;
}

bool has_graded_tag(const api::ImageReference& image, const std::string& commit, const api::RepositoryBinding& binding,
                    const PolicyCache& cache) {
  const api::ImageTrust* grade = find_in(cache.trust_store.grades, api::grade_name(image.digest));
  const api::ImageReference graded(grade != nullptr ? grade->image : "");
  const std::string_view start = commit_in(graded.tag);
  return graded.repository == image.repository && !start.empty() &&
         look_up(start, binding, cache).commits == std::set{commit};
}

/// The whole commit, if the image's tag comes under the binding. Otherwise what is missing.
Result<std::string> commit_under(const api::RepositoryBinding& binding, const api::ImageReference& image,
                                 const PolicyCache& cache, std::set<std::string>& unrecorded) {
  const std::string_view start = commit_in(image.tag);
  if (start.empty()) {
    return fail("its tag is not a commit");
  }
  const auto [commits, is_on_ref, is_private] = look_up(start, binding, cache);
  // A short hash can be mined, so that a commit on another branch begins like one on this.
  if (commits.size() > 1) {
    return fail("{} commits of {} begin with its tag", commits.size(), binding.repository);
  }
  if (!is_on_ref) {
    unrecorded.insert(binding.repository);
    return fail("no push of that commit to {} is recorded{}", binding.repository,
                commits.empty() ? "" : " on a branch or tag that a binding for the namespace names");
  }
  if (binding.is_private.value_or(is_private) != is_private) {
    return fail("{} is {}", binding.repository, is_private ? "private" : "public");
  }
  return *commits.begin();
}

/// Follows one image through the bindings, in their order.
class ImageTracer {
 public:
  ImageTracer(const std::string& text, const std::string& namespace_name, const PolicyCache& cache)
      : text_(text), image_(text), namespace_name_(namespace_name), cache_(cache) {}

  Provenance trace() && {
    for (const auto& [name, policy] : cache_.trust_store.policies) {
      for (const api::RepositoryBinding& binding : policy.bindings) {
        if (matches_any(binding.images, image_.repository) && try_binding(binding, policy)) {
          return std::move(found_);
        }
      }
    }
    if (found_.doubts.empty() && !doubt_.empty()) {
      found_.doubts.push_back(fmt::format("the image {:.300} comes under no policy: {}", text_, doubt_));
    }
    return std::move(found_);
  }

 private:
  bool try_binding(const api::RepositoryBinding& binding, const api::SchedulingPolicy& policy) {
    if (!matches_any(binding.namespaces, namespace_name_)) {
      doubt_ = doubt_.empty() ? fmt::format("no binding for it lists the namespace {}", namespace_name_) : doubt_;
      return false;
    }
    const Result<std::string> commit = commit_under(binding, image_, cache_, found_.unrecorded);
    if (!commit) {
      doubt_ = commit.error().message;
      return false;
    }
    std::vector<const api::Placement*> exclusive = opened_by(binding, policy, cache_);
    // A runtime pulls by a digest, of whatever algorithm, and ignores the tag beside it.
    const bool needs_grade = binding.needs_graded_tag || (!exclusive.empty() && text_.contains('@'));
    if (needs_grade && !has_graded_tag(image_, *commit, binding, cache_)) {
      found_.doubts.push_back(
          fmt::format("the image {:.300} is not for {}: no ImageTrust says that its digest was built from that commit",
                      text_, binding.environment));
      return false;
    }
    found_.policy = &policy;
    found_.binding = &binding;
    found_.commit = *commit;
    found_.exclusive = std::move(exclusive);
    return true;
  }

  const std::string& text_;
  api::ImageReference image_;
  const std::string& namespace_name_;
  const PolicyCache& cache_;
  Provenance found_;
  std::string doubt_;  ///< Why the latest binding did not match.
};

/// Why an image may not run beside the one that has brought the pod under its binding. Empty if it may.
std::string objection_to(const std::string& image, const Provenance& own, const Provenance& pod) {
  if (own.binding != nullptr && own.binding->environment != pod.binding->environment) {
    return "its images are bound to different environments";
  }
  if (own.binding != nullptr && own.first_missing(pod.exclusive) == nullptr) {
    return "";
  }
  const std::string repository = api::ImageReference(image).repository;
  const auto& listed = pod.binding->other_images;
  const bool is_allowed = listed ? matches_any(*listed, repository) : pod.exclusive.empty();
  return is_allowed ? "" : fmt::format("{:.300} is not among its binding's otherImages", repository);
}

}  // namespace

const api::Placement* Provenance::first_missing(std::span<const api::Placement* const> wanted) const {
  const auto found =
      std::ranges::find_if(wanted, [&](const api::Placement* one) { return std::ranges::count(exclusive, one) == 0; });
  return found != wanted.end() ? *found : nullptr;
}

// One container must not carry the others to a place that they would not get. Images that no binding names, such as a
// mesh's sidecar, are for otherImages and image trust to judge.
Provenance trace(const api::Pod& pod, const PolicyCache& cache) {
  Provenance all;
  bool is_void = false;
  std::vector<std::pair<std::string, Provenance>> images;
  const auto add = [&](const std::string& image, bool is_main) {
    Provenance& own = images.emplace_back(image, ImageTracer(image, pod.meta.namespace_name, cache).trace()).second;
    is_void = is_void || (own.binding == nullptr && !own.doubts.empty());
    all.unrecorded.merge(own.unrecorded);
    std::ranges::move(own.doubts, std::back_inserter(all.doubts));
    if (all.binding == nullptr && is_main) {
      std::tie(all.policy, all.binding, all.commit, all.exclusive) =
          std::tie(own.policy, own.binding, own.commit, own.exclusive);
    }
  };
  for (const api::Container& container : pod.spec->containers->list) {
    add(container.image, container.role == api::ContainerRole::main);
  }
  for (const std::string& image : pod.spec->containers->mounted_images) {
    add(image, false);
  }
  for (const auto& [image, own] : images) {
    if (const std::string why = all.binding != nullptr && !is_void ? objection_to(image, own, all) : ""; !why.empty()) {
      all.doubts.push_back("it comes under no policy: " + why);
      is_void = true;
    }
  }
  if (is_void) {
    return {.doubts = std::move(all.doubts), .unrecorded = std::move(all.unrecorded)};
  }
  return all;
}

}  // namespace berth
