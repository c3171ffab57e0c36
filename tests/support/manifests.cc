#include "support/manifests.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "io/files/loader.h"
#include "sim/assembler.h"

namespace berth::test {
namespace {

class ScratchFile {
 public:
  explicit ScratchFile(std::string_view text) {
    std::filesystem::create_directories(folder_);
    std::ofstream(path(), std::ios::binary) << text;
  }
  ~ScratchFile() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  [[nodiscard]] std::string path() const { return folder_ + "in.yaml"; }
  [[nodiscard]] std::string without_folder(const std::string& message) const {
    return message.starts_with(folder_) ? message.substr(folder_.size()) : message;
  }

 private:
  std::string folder_ = fmt::format("{}/berth-test-{}/", std::filesystem::temp_directory_path().string(), getpid());
};

}  // namespace

Result<api::Input> read_manifests(std::string_view text, api::Pool& pool, const plugins::Registry& registry) {
  const ScratchFile file(text);
  api::Input input;
  if (const Result<> loaded =
          Loader(registry.kinds(), "default", pool, input).load(file.path(), Loader::Treatment::by_uid);
      !loaded) {
    return fail("{}", file.without_folder(loaded.error().message));
  }
  for (std::string& warning : input.warnings) {
    warning = file.without_folder(warning);
  }
  return input;
}

Result<api::Document> read_yaml_document(std::string_view text) { return read_document(ScratchFile(text).path()); }

Result<Configuration> configuration_of(std::string_view body, const plugins::Registry& registry) {
  auto document = read_yaml_document(
      fmt::format("apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n{}", body));
  BERTH_TRY(document);
  return configure(std::move(*document), "config.yaml", registry);
}

std::string node_yaml(std::string_view name, std::string_view allocatable, std::string_view extra_labels,
                      std::string_view spec) {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: Node, metadata: {{name: {0}, labels: {{kubernetes.io/hostname: {0}, {2}}}}}, spec: "
      "{{{3}}}, "
      "status: {{allocatable: {{{1}}}}}}}\n",
      name, allocatable, extra_labels, spec);
}

std::string pod_yaml(std::string_view name, std::string_view requests, std::string_view spec, std::string_view labels) {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {}, labels: {{{}}}}}, spec: {{containers: [{{name: c, "
      "resources: "
      "{{requests: {{{}}}}}}}], {}}}}}\n",
      name, labels, requests, spec);
}

World::World(std::string_view manifests, std::string_view configuration, const plugins::Registry& registry)
    : cluster(pool, must(configuration_of(configuration, registry)), 0) {
  api::Input input = must(read_manifests(manifests, pool, registry));
  must(assemble(cluster, input));
}

PodId World::pod(std::string_view name) const { return state.find_pod(fmt::format("default/{}", name)).value(); }

std::string World::outcome(std::string_view name) {
  const Decision decision = scheduler.decide(pod(name));
  return decision.node ? state.nodes().name(*decision.node) : decision.message;
}

std::string World::plan() {
  const Plan result = make_plan(cluster);
  std::string lines;
  for (const Placement& placement : result.placed) {
    const PodRecord& record = state.pod(placement.pod);
    lines += record.object.meta.name + " " + state.nodes().name(*record.node);
    for (const std::string& victim : placement.victims) {
      lines += " < " + victim;
    }
    lines += "\n";
  }
  for (const Pending& pending : result.pending) {
    lines += state.pod(pending.pod).object.meta.name + " Pending\n";
  }
  return lines;
}

}  // namespace berth::test
