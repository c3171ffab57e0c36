#include "api/decode/gangs_and_shares.h"

#include <fmt/format.h>

#include <cmath>

#include "api/decode/values.h"
#include "base/text.h"

namespace berth::api {
namespace {

/// Zero where it is absent, or in a stored object wrong.
std::int64_t decode_positive(const Field& annotation, std::int64_t most) {
  const std::int64_t number = parse_integer(annotation.text()).value_or(0);
  if (annotation && (number < 1 || number > most)) {
    annotation.refuse(fmt::format("expected a whole number from 1 to {}, with no unit", most));
    return 0;
  }
  return number;
}

void decode_domain(const Field& annotations, GangSpec& gang) {
  using enum GangSpec::Spelling;
  struct Form {
    std::string_view annotation;
    GangSpec::Spelling spelling;
    bool is_required;
  };
  static constexpr auto forms = std::to_array<Form>({{annotation::required_topology, own, true},
                                                     {annotation::preferred_topology, own, false},
                                                     {"kueue.x-k8s.io/podset-required-topology", kueue, true},
                                                     {"kueue.x-k8s.io/podset-preferred-topology", kueue, false}});
  for (const Form& form : forms) {
    if (const Field key = annotations[form.annotation]; key && gang.spelling == form.spelling) {
      key.refuse("cannot be set together with a required topology");
    } else if (key && gang.spelling == none) {
      gang.domain = {.key = decode_label_key(key), .is_required = form.is_required};
      gang.spelling = form.spelling;
    }
  }
  if (const Field key = annotations[annotation::exclusive_topology]; key && gang.spelling == none) {
    gang.domain = {.key = key.string(), .is_required = true};
    gang.spelling = leader_worker_set;
    gang.size = decode_positive(annotations["leaderworkerset.sigs.k8s.io/size"], INT32_MAX);
  }
}

}  // namespace

GangSpec decode_gang(const Field& pod) {
  GangSpec gang;
  if (const Field native = pod["spec"]["schedulingGroup"]) {
    native.understand({"podGroupName"});
    gang.group = qualified_group(native["podGroupName"].required().text(), true);
    gang.is_native = true;
  }
  if (const Field annotations = pod["metadata"]["annotations"]) {
    gang.group =
        gang.is_native ? gang.group : qualified_group(annotations["scheduling.k8s.io/group-name"].text(), false);
    if (annotations["kueue.x-k8s.io/pod-group-fast-admission"].text() != "true") {
      gang.queued_together = decode_positive(annotations["kueue.x-k8s.io/pod-group-total-count"], INT32_MAX);
    }
    gang.pod_set_group = annotations["kueue.x-k8s.io/podset-group-name"].string();
    gang.has_slices = annotations["kueue.x-k8s.io/podset-slice-required-topology"] ||
                      annotations["kueue.x-k8s.io/podset-slice-required-topology-constraints"];
    gang.is_unconstrained = annotations["kueue.x-k8s.io/podset-unconstrained-topology"].text() == "true";
    decode_domain(annotations, gang);
  }
  return gang;
}

GpuShare decode_gpu_share(const Field& annotations) {
  constexpr std::int64_t most_devices = 1024;
  if (!annotations) {
    return {};
  }
  const Field fraction = annotations["gpu-fraction"];
  const Field devices = annotations["gpu-fraction-num-devices"];
  GpuShare share{.mebibytes = decode_positive(annotations["gpu-memory"], INT32_MAX),
                 .devices = std::max<std::int64_t>(1, decode_positive(devices, most_devices))};
  if (const double part = parse_number(fraction.text()).value_or(0); part > 0 && part < 1) {
    share.thousandths = std::max<std::int64_t>(1, std::llround(1000 * part));
  } else if (fraction) {
    fraction.refuse("expected a number between 0 and 1, such as \"0.5\"");
  }
  if (fraction && share.mebibytes > 0) {
    fraction.refuse("cannot be set together with gpu-memory");
  }
  if (devices && !share) {
    devices.refuse("needs gpu-fraction or gpu-memory");
  }
  for (const std::string_view choice : {"nvidia.com/use-gputype", "nvidia.com/nouse-gputype", "nvidia.com/use-gpuuuid",
                                        "nvidia.com/nouse-gpuuuid", "nvidia.com/numa-bind"}) {
    share.chooses_devices = annotations[choice] || share.chooses_devices;
  }
  return share;
}

// Each device is "ID,NVIDIA,MEMORY,CORES:", and each container ends with ";".
std::vector<std::string> decode_held_gpus(const Field& annotations) {
  std::vector<std::string> ids;
  if (const Field held = annotations["hami.io/vgpu-devices-allocated"]) {
    for (const std::string& container : split(held.text(), ";")) {
      for (const std::string& device : split(container, ":")) {
        ids.insert(ids.end(), device.contains(',') ? 1 : 0, device.substr(0, device.find(',')));
      }
    }
  }
  return ids;
}

Labels decode_queue_labels(std::initializer_list<Field> metadata) {
  Labels found;
  for (const Field& one : metadata) {
    for (const std::string_view key : {queue_name_label, queue_priority_label}) {
      const Field label = one["labels"][key];
      if (const Field value = label ? label : one["annotations"][key]; value && !found.contains(key)) {
        found[key] = value.scalar();
      }
    }
  }
  return found;
}

}  // namespace berth::api
