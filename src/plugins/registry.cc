#include "plugins/registry.h"

#include <algorithm>
#include <array>

#include "plugins/balanced_allocation/balanced_allocation.h"
#include "plugins/coscheduling/coscheduling.h"
#include "plugins/default_binder/default_binder.h"
#include "plugins/default_preemption/default_preemption.h"
#include "plugins/dtcl/dtcl.h"
#include "plugins/dynamic_resources/dynamic_resources.h"
#include "plugins/dynamic_weight/dynamic_weight.h"
#include "plugins/image_locality/image_locality.h"
#include "plugins/image_trust/image_trust.h"
#include "plugins/inter_pod_affinity/inter_pod_affinity.h"
#include "plugins/node_affinity/node_affinity.h"
#include "plugins/node_name/node_name.h"
#include "plugins/node_ports/node_ports.h"
#include "plugins/node_resource_topology/node_resource_topology.h"
#include "plugins/node_resources_fit/node_resources_fit.h"
#include "plugins/node_unschedulable/node_unschedulable.h"
#include "plugins/node_volume_limits/node_volume_limits.h"
#include "plugins/pod_topology_spread/pod_topology_spread.h"
#include "plugins/priority_sort/priority_sort.h"
#include "plugins/real_time_load_aware/real_time_load_aware.h"
#include "plugins/real_time_sort/real_time_sort.h"
#include "plugins/scheduling_gates/scheduling_gates.h"
#include "plugins/taint_toleration/taint_toleration.h"
#include "plugins/target_load_packing/target_load_packing.h"
#include "plugins/topology_hierarchy/topology_hierarchy.h"
#include "plugins/volume_binding/volume_binding.h"
#include "plugins/volume_restrictions/volume_restrictions.h"
#include "plugins/volume_zone/volume_zone.h"

namespace berth::plugins {

std::span<const Registration> registry() {
  using enum Point;
  using enum Origin;
  constexpr std::array<std::string_view, 2> load{"NodeLoad", "NodeMetrics"};
  constexpr Need expression{.name = api::annotation::require,
                            .is_in = [](const api::PodSpec& pod) { return !pod.directives->require.empty(); }};
  constexpr Need pin{.name = api::annotation::topology,
                     .is_in = [](const api::PodSpec& pod) { return !pod.directives->topology.empty(); }};
  constexpr Need claim{.name = "a resource claim",
                       .is_in = [](const api::PodSpec& pod) { return !pod.handling->claims.empty(); }};
  static constexpr auto all = std::to_array<Registration>({
      {"SchedulingGates", {pre_enqueue}, make_scheduling_gates},
      {"PrioritySort", {queue_sort}, make_priority_sort},
      {"NodeUnschedulable", {filter}, make_node_unschedulable},
      {"NodeName", {filter}, make_node_name},
      {"TaintToleration", {filter, pre_score, score}, make_taint_toleration, 3},
      {"NodeAffinity", {pre_filter, filter, pre_score, score}, make_node_affinity, 2},
      {"NodePorts", {pre_filter, filter}, make_node_ports},
      {"NodeResourcesFit", {pre_filter, filter, pre_score, score}, make_node_resources_fit},
      {"VolumeRestrictions", {pre_filter, filter}, make_volume_restrictions},
      {"NodeVolumeLimits", {pre_filter, filter}, make_node_volume_limits},
      {"VolumeBinding", {pre_filter, filter, pre_score, score, reserve, pre_bind}, make_volume_binding},
      {"VolumeZone", {pre_filter, filter}, make_volume_zone},
      {"PodTopologySpread", {pre_filter, filter, pre_score, score}, make_pod_topology_spread, 2},
      {"InterPodAffinity", {pre_filter, filter, pre_score, score}, make_inter_pod_affinity, 2},
      {"DynamicResources",
       {pre_enqueue, pre_filter, filter, post_filter, reserve, pre_bind},
       make_dynamic_resources,
       1,
       kubernetes,
       {},
       claim},
      {"DefaultPreemption", {pre_enqueue, post_filter}, make_default_preemption},
      {"NodeResourcesBalancedAllocation", {pre_score, score}, make_balanced_allocation},
      {"ImageLocality", {score}, make_image_locality},
      {"DefaultBinder", {bind}, make_default_binder},
      {"DTCL", {pre_enqueue, pre_filter, filter, pre_score, score}, make_dtcl, 1, on_by_default, load, expression},
      {"RealTimeLoadAware", {pre_filter, filter, pre_score, score}, make_real_time_load_aware, 1, opt_in, load},
      {"TargetLoadPacking", {score}, make_target_load_packing, 1, opt_in, load},
      {"RealTimeSort", {queue_sort}, make_real_time_sort, 1, opt_in},
      {"TopologyHierarchy",
       {pre_enqueue, pre_filter, filter, pre_score, score},
       make_topology_hierarchy,
       1,
       opt_in,
       {},
       pin},
      {"DynamicWeight",
       {queue_sort, pre_filter, filter, post_filter, reserve},
       make_dynamic_weight,
       1,
       opt_in,
       {"ElasticQuota"}},
      {"Coscheduling",
       {queue_sort, pre_filter, post_filter, reserve, permit, post_bind},
       make_coscheduling,
       1,
       opt_in,
       {"PodGroup"}},
      {"ImageTrust", {pre_filter, filter}, make_image_trust, 1, opt_in, {"ImageTrust", "SchedulingPolicy"}},
      {"NodeResourceTopologyMatch",
       {filter, score, reserve, post_bind},
       make_node_resource_topology,
       1,
       opt_in,
       {"NodeResourceTopology"}},
  });
  return all;
}

const Registration* find_plugin(std::string_view name) {
  const auto found = std::ranges::find(registry(), name, &Registration::name);
  return found == registry().end() ? nullptr : &*found;
}

}  // namespace berth::plugins
