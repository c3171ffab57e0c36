#include "plugins/real_time_sort/real_time_sort.h"

#include <algorithm>
#include <limits>

#include "api/decode_values.h"
#include "api/resources.h"
#include "base/text.h"

namespace berth::plugins {
namespace {

class RealTimeSort final : public QueueSort {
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

}  // namespace

std::unique_ptr<Plugin> make_real_time_sort(const api::Field& args) {
  args.allow({"apiVersion", "kind", "label", "values"});
  return std::make_unique<RealTimeSort>(
      args["label"] ? api::decode_label_key(args["label"]) : "berth.dev/business-priority", args["values"].strings());
}

}  // namespace berth::plugins
