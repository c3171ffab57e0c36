#pragma once

#include "api/decode/field.h"
#include "api/pod.h"

/// What a pod or a template asks of other schedulers and of queues, in their annotations and labels.
namespace berth::api {

/// The annotations count on a PodGroup too.
GangSpec decode_gang(const Field& pod);
GpuShare decode_gpu_share(const Field& annotations);
/// The ids of the GPUs that HAMi has given a pod, in the order of its containers.
std::vector<std::string> decode_held_gpus(const Field& annotations);
/// Those by which Kueue finds the queue and the priority. Of several, the first that has each stands.
Labels decode_queue_labels(std::initializer_list<Field> metadata);

}  // namespace berth::api
