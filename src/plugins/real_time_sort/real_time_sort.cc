#include <algorithm>
#include <limits>

#include "api/decode/values.h"
#include "api/resources.h"
#include "base/text.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

class RealTimeSort final : public QueueSortPlugin {
 public:
  RealTimeSort(std::string label, std::vector<std::string> values)
      : label_(std::move(label)), values_(std::move(values)) {}

  [[nodiscard]] Rank rank(const PodRecord& pod) const override {
    constexpr std::array<std::string_view, 3> classes{api::guaranteed, "Burstable", "BestEffort"};
    constexpr std::int64_t class_width = std::int64_t{1} << 33U;
    const std::int64_t qos = std::ranges::find(classes, api::qos_class(*pod.shape->spec->containers)) - classes.begin();
    return {-std::int64_t{pod.shape->priority}, (qos * class_width) + place_of(*pod.shape->labels),
            pod.object.meta.created, static_cast<std::int64_t>(pod.arrival)};
  }

 private:
  /// Within 32 bits either side of zero.
  [[nodiscard]] std::int64_t place_of(const api::Labels& labels) const {
    const std::string* found = labels.find(label_);
    const std::string_view value = found != nullptr ? *found : std::string_view();
    if (!values_.empty()) {
      return std::ranges::find(values_, value) - values_.begin();
    }
    constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
    return -std::clamp(parse_integer(value).value_or(0), -most, most);
  }

  std::string label_;
  std::vector<std::string> values_;  ///< The most urgent first. Without any, the label is a number.
};

std::unique_ptr<Plugin> make_real_time_sort(const api::Field& args, const Handle& /*handle*/) {
  args.allow({"apiVersion", "kind", "label", "values"});
  return std::make_unique<RealTimeSort>(
      args["label"] ? api::decode_label_key(args["label"]) : "berth.dev/business-priority", args["values"].strings());
}

}  // namespace

/// Queues pods by priority, then by QoS class, then by a label of the business's own, then by age and arrival.
Registration real_time_sort_plugin() {
  using enum Point;
  return {.name = "RealTimeSort", .points = {queue_sort}, .make = make_real_time_sort, .origin = Origin::opt_in};
}

}  // namespace berth::plugins
