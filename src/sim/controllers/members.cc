#include "sim/controllers/members.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <algorithm>

namespace berth {
namespace {

std::string sha1_of(const std::string& text) {
  const std::vector<unsigned char> bytes(text.begin(), text.end());
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(bytes.data(), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

Member member_at(const api::Workload& part, std::int64_t ordinal) {
  const api::MemberPatterns& patterns = part.part->members;
  const std::int64_t size = std::max<std::int64_t>(1, part.part->pods_per_replica);
  const std::string replica = std::to_string(patterns.first_replica + (ordinal / size));
  const std::string position = std::to_string(patterns.first_index + (ordinal % size));
  Member member;
  const auto fill = [&](const std::string& pattern) {
    return absl::StrReplaceAll(pattern, {{"{replica}", replica}, {"{index}", position}, {"{pod}", member.name}});
  };
  member.name = fill(ordinal % size == 0 && !patterns.first_name.empty() ? patterns.first_name : patterns.name);
  for (const auto& [key, pattern] : patterns.labels) {
    member.labels[key] = fill(pattern);
  }
  for (const auto& [key, pattern] : patterns.hashed_labels) {
    member.labels[key] = sha1_of(fill(pattern));
  }
  member.owner = patterns.owner == api::WorkloadKind::other
                     ? api::Owner{.kind_name = part.part->kind, .name = part.meta.name}
                     : api::owner_reference(patterns.owner, member.name.substr(0, member.name.rfind('-')));
  return member;
}

void MemberRoll::adopt(const ClusterState& cluster, const api::Workload& part, const std::vector<PodId>& pods) {
  constexpr std::int64_t most_gaps = 1000;  // An operator that has replaced a member may have skipped its number.
  const std::set<PodId> own(pods.begin(), pods.end());
  for (std::int64_t ordinal = 0; ordinals_.size() < own.size() && ordinal < std::ssize(own) + most_gaps; ++ordinal) {
    const std::optional<PodId> pod = cluster.find_pod(part.meta.namespace_name + "/" + member_at(part, ordinal).name);
    if (pod && own.contains(*pod)) {
      ordinals_[*pod] = ordinal;
    }
  }
}

void MemberRoll::forget(PodId pod) {
  if (const auto gone = ordinals_.extract(pod)) {
    handed_on_.insert(gone.mapped());
  }
}

std::int64_t MemberRoll::next(const ClusterState& cluster, const api::Workload& part) {
  const auto is_free = [&](std::int64_t ordinal) {
    return !cluster.find_pod(part.meta.namespace_name + "/" + member_at(part, ordinal).name);
  };
  if (const auto found = std::ranges::find_if(handed_on_, is_free); found != handed_on_.end()) {
    return *found;
  }
  // A pattern need not tell all ordinals apart, and then the caller does.
  for (const std::int64_t last = next_ + static_cast<std::int64_t>(cluster.pod_count());
       next_ < last && !is_free(next_);) {
    ++next_;
  }
  return next_;
}

void MemberRoll::assign(PodId pod, std::int64_t ordinal) {
  ordinals_[pod] = ordinal;
  handed_on_.erase(ordinal);
  next_ += ordinal == next_ ? 1 : 0;
}

std::vector<PodId> MemberRoll::in_order(std::vector<PodId> pods) const {
  std::ranges::stable_sort(pods, {}, [&](PodId pod) {
    const std::int64_t* ordinal = find_in(ordinals_, pod);
    return ordinal != nullptr ? *ordinal : INT64_MAX;
  });
  return pods;
}

}  // namespace berth
