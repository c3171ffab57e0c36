#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/manifest.h"
#include "base/error.h"
#include "framework/profile.h"

/// What an input lacks, or holds and berth cannot judge.
namespace berth::cli {

/// Drops from the input's omissions those of the kinds that --ignore-kind names, and puts the rest in order.
void ignore_kinds(api::Input& input, std::span<const std::string> kinds);

/// Adds one more, in its order, unless it is there or --ignore-kind names its kind.
void leave_unjudged(api::Input& input, api::NotJudged object, std::span<const std::string> ignored_kinds);

/// Fails if the cluster forbade a list that could change what these profiles decide. Call before the manifests are
/// used up.
Result<> check_lists(api::Input& input, const std::vector<Profile>& profiles);
/// The same for load samples alone.
Result<> check_load_lists(api::Input& input);
/// The same for SchedulingPolicies alone.
Result<> check_policy_list(api::Input& input);
/// The same for every list.
Result<> check_all_lists(api::Input& input);

/// Warns of the first object of each kind that only a plugin which is not enabled would read.
void warn_of_unread_kinds(const std::vector<Profile>& profiles, api::Input& input);

}  // namespace berth::cli
