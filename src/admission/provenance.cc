#include "admission/provenance.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/string_map.h"
#include "base/text.h"

namespace berth {
namespace {

/// Empty for a tag that is no commit. docker/metadata-action writes "sha-" before one.
std::string_view commit_in(std::string_view tag) {
  constexpr std::size_t shortest = 7;
  tag.remove_prefix(tag.starts_with("sha-") ? 4 : 0);
  return tag.size() >= shortest && is_lower_hex(tag) ? tag : "";
}

bool has_graded_tag(const PolicyBook& book, const api::ImageReference& image, const std::string& commit) {
  const api::ImageTrust* grade = find_in(book.dossier.grades, api::grade_name(image.digest));
  const api::ImageReference graded(grade != nullptr ? grade->image : "");
  return graded.repository == image.repository && !commit_in(graded.tag).empty() &&
         commit.starts_with(commit_in(graded.tag));
}

/// The whole commit, if the image comes under the binding. Otherwise what is missing.
Result<std::string> commit_under(const api::RepositoryBinding& binding, const api::ImageReference& image,
                                 const PolicyBook& book, std::set<std::string>& unrecorded) {
  const std::string_view start = commit_in(image.tag);
  if (start.empty()) {
    return fail("its tag is not a commit");
  }
  std::set<std::string> commits;
  bool is_on_ref = false;
  bool is_private = false;
  for (const auto& [name, repository] : book.repositories) {
    if (repository.full_name != binding.repository) {
      continue;
    }
    is_private = is_private || repository.is_private;
    for (const api::Push& push : repository.pushes) {
      if (!push.deletes && push.commit.starts_with(start)) {
        commits.insert(push.commit);
        is_on_ref = is_on_ref || matches_pattern(binding.ref, push.ref);
      }
    }
  }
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
  if (binding.needs_graded_tag && !has_graded_tag(book, image, *commits.begin())) {
    return fail("no ImageTrust says that its digest was built from that commit");
  }
  return *commits.begin();
}

Provenance trace_image(const std::string& text, const std::string& namespace_name, const PolicyBook& book) {
  const api::ImageReference image(text);
  Provenance found;
  std::string doubt;
  for (const auto& [name, policy] : book.dossier.policies) {
    for (const api::RepositoryBinding& binding : policy.bindings) {
      if (!matches_any(binding.images, image.repository)) {
        continue;
      }
      if (!matches_any(binding.namespaces, namespace_name)) {
        doubt = doubt.empty() ? fmt::format("no binding for it lists the namespace {}", namespace_name) : doubt;
        continue;
      }
      const Result<std::string> commit = commit_under(binding, image, book, found.unrecorded);
      if (commit) {
        return {.policy = &policy, .binding = &binding, .commit = *commit, .unrecorded = found.unrecorded};
      }
      doubt = commit.error().message;
    }
  }
  if (!doubt.empty()) {
    found.doubts.push_back(fmt::format("the image {:.300} comes under no policy: {}", text, doubt));
  }
  return found;
}

}  // namespace

// One container must not carry the others to a place that they would not get. Images that no binding names, such as a
// mesh's sidecar, are for otherImages and image trust to judge.
Provenance trace(const api::Pod& pod, const PolicyBook& book) {
  Provenance all;
  std::set<std::string_view> environments;
  std::vector<std::string> others;
  const auto add = [&](const std::string& image, bool is_main) {
    Provenance own = trace_image(image, pod.meta.namespace_name, book);
    all.unrecorded.merge(own.unrecorded);
    std::ranges::move(own.doubts, std::back_inserter(all.doubts));
    if (own.binding != nullptr) {
      environments.insert(own.binding->environment);
    } else {
      others.push_back(api::ImageReference(image).repository);
    }
    if (all.binding == nullptr && is_main) {
      std::tie(all.policy, all.binding, all.commit) = std::tie(own.policy, own.binding, own.commit);
    }
  };
  for (const api::Container& container : pod.spec->containers->list) {
    add(container.image, container.role == api::ContainerRole::main);
  }
  for (const std::string& image : pod.spec->containers->mounted_images) {
    add(image, false);
  }
  if (environments.size() > 1) {
    all.doubts.emplace_back("it comes under no policy: its images are bound to different environments");
  }
  for (const std::string& image : others) {
    if (all.binding != nullptr && all.binding->other_images && !matches_any(*all.binding->other_images, image)) {
      all.doubts.push_back(
          fmt::format("it comes under no policy: {:.300} is not among its binding's otherImages", image));
    }
  }
  if (!all.doubts.empty()) {
    return {.doubts = std::move(all.doubts), .unrecorded = std::move(all.unrecorded)};
  }
  return all;
}

}  // namespace berth
