#pragma once

#include "scheduler/scheduling_cycle.h"

/// A gang is decided member by member in one Transaction, which stands only if enough are placed.
namespace berth {

/// See Scheduler::gang_of().
std::optional<Gang> find_gang(const SchedulingCycle& steps, PodId id);

/// Places the members, or makes room for them. If it may not preempt, a gang that cannot start changes nothing.
Decisions schedule_gang(SchedulingCycle& steps, PodId id, const Gang& gang, bool may_preempt);

/// The decisions, if they are that the gang does not start. Nothing is changed.
std::optional<Decisions> gang_refusal(SchedulingCycle& steps, PodId id, const Gang& gang);

}  // namespace berth
