#include "advice/survive/outage_message.h"

#include "base/json_text.h"

namespace berth {
namespace api {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Owner, kind, kind_name, name, part)
}  // namespace api

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkloadName, namespace_name, owner)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AffectedWorkload, workload, replicas, loses_every_replica, not_rescheduled, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outage, name, nodes, displaced, preempted, new_nodes, waiting, affected_workloads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OutageMessage, position, outage, assumptions)

std::string OutageMessage::to_string() const { return text_of(*this); }

OutageMessage OutageMessage::parse(std::string_view text) { return Json::parse(text).get<OutageMessage>(); }

}  // namespace berth
