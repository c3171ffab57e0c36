#include "apps/agent/exposition.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>

#include "apps/agent/kernel_files.h"
#include "base/string_map.h"

namespace berth::agent {
namespace {

using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

class Page {
 public:
  /// A name that ends in _total is a counter's. Without a value, nothing is added.
  void add(const std::string& name, const std::string& help, const Labels& labels, std::optional<double> value) {
    if (!value) {
      return;
    }
    auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (family == families_.end()) {
      family = families_.insert(
          family,
          {.name = name, .help = help, .type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge});
    }
    prometheus::ClientMetric& metric = family->metric.emplace_back();
    metric.label = labels;
    metric.counter.value = metric.gauge.value = *value;
  }

  [[nodiscard]] std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

Labels with(Labels labels, std::string name, std::string value) {
  labels.push_back({.name = std::move(name), .value = std::move(value)});
  return labels;
}

void add_container(Page& page, const std::filesystem::path& folder, const Labels& labels) {
  const auto add = [&](const std::string& name, const std::string& help, std::optional<double> value) {
    page.add("berth_container_" + name, help, labels, value);
  };
  const KernelFile cpu(folder / "cpu.stat");
  const auto seconds = [&](std::string_view key) {
    const std::optional<double> microseconds = cpu.after(key);
    return microseconds ? std::optional(*microseconds / 1e6) : std::nullopt;
  };
  add("cpu_usage_seconds_total", "CPU time used.", seconds("usage_usec"));
  add("cpu_periods_total", "Periods of its CPU limit in which it ran.", cpu.after("nr_periods"));
  add("cpu_throttled_periods_total", "Those in which the limit stopped it.", cpu.after("nr_throttled"));
  add("cpu_throttled_seconds_total", "Time for which the limit stopped it.", seconds("throttled_usec"));

  const std::optional<double> memory = KernelFile(folder / "memory.current").at(0);
  const std::optional<double> inactive = KernelFile(folder / "memory.stat").after("inactive_file");
  add("memory_usage_bytes", "Memory in use, with the page cache.", memory);
  add("memory_working_set_bytes", "The same, less inactive files.",
      memory && inactive ? std::optional(std::max(0.0, *memory - *inactive)) : std::nullopt);

  const KernelFile io(folder / "io.stat");
  add("io_read_bytes_total", "Read from all disks.", io.sum("rbytes="));
  add("io_written_bytes_total", "Written to all disks.", io.sum("wbytes="));
  for (const std::string resource : {"cpu", "memory", "io"}) {
    page.add("berth_container_pressure_seconds_total", "Time in which some task of it waited for a resource.",
             with(labels, "resource", resource), KernelFile(folder / (resource + ".pressure")).stalled_seconds());
  }
}

}  // namespace

std::string render_metrics(const Names& names, const api::Signals& signals,
                           const std::vector<ContainerGroup>& containers) {
  Page page;
  const Labels node = with(with({}, "node_id", names.node_id), "role", names.role);
  for (std::size_t signal = 0; signal < signals.size(); ++signal) {
    page.add("berth_node_load", "A smoothed share, from 0 to 1.",
             with(node, "signal", std::string(api::signal_names[signal])), signals[signal]);
  }
  const PodNames unknown;
  for (const ContainerGroup& container : containers) {
    const PodNames* found = find_in(names.pods, container.pod_uid);
    const PodNames& pod = found != nullptr ? *found : unknown;
    const std::string* name = find_in(pod.containers, container.id);
    constexpr std::size_t short_id = 12;
    Labels labels = with(with(node, "namespace", pod.namespace_name), "pod", pod.name);
    labels = with(with(std::move(labels), "container", name != nullptr ? *name : ""), "id",
                  container.id.substr(0, short_id));
    add_container(page, container.folder, labels);
  }
  return page.text();
}

}  // namespace berth::agent
