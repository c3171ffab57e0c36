#include "advice/survive/outage_message.h"

#include "base/json_text.h"

namespace berth {
namespace api {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Owner, kind, kind_name, name, part)
}  // namespace api

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkloadName, namespace_name, owner)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AffectedWorkload, workload, replicas, loses_every_replica, not_rescheduled, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outage, name, nodes, displaced, preempted, new_nodes, waiting, affected_workloads)

std::string to_message(const Outage& outage) { return text_of(outage); }

Outage outage_from(std::string_view message) { return Json::parse(message).get<Outage>(); }

}  // namespace berth
