#pragma once

#include <map>
#include <set>
#include <string>

#include "daemon/peers/duty.h"

namespace berth::peers {

using Holders = std::map<Duty, std::string>;

/// Who should hold each of `duties`: no member has two more than another, and as few as can be change hands.
/// Each peer works it out for itself, and those that have read the same leases agree. Requires a member.
Holders share_out(const Duties& duties, const std::set<std::string>& members, const Holders& now);

}  // namespace berth::peers
