#include <algorithm>
#include <nlohmann/json.hpp>

#include "advice/patches/part_patch.h"
#include "advice/patches/pod_patch.h"
#include "api/resources.h"
#include "base/text.h"
#include "report/footer.h"
#include "report/sizing_report.h"

namespace berth::report {
namespace {

using sizing::ContainerAdvice;
using sizing::estimated_resources;
using sizing::Recommendation;
using sizing::WorkloadAdvice;

std::string request_of(const api::Container& container, std::string_view resource) {
  const api::Quantity* request = container.requests.find(resource);
  return request != nullptr ? api::format_quantity(resource, *request) : "";
}

/// A sentence for each request that is not simply the estimate.
std::vector<std::string> notes_of(const WorkloadAdvice& advice) {
  std::vector<std::string> notes;
  for (const ContainerAdvice& container : advice.containers) {
    for (std::size_t slot = 0; slot < estimated_resources.size(); ++slot) {
      for (const std::string& reason : container.reasons[slot]) {
        notes.push_back(fmt::format("{} of {}: {}", estimated_resources[slot], container.after.name, reason));
      }
    }
  }
  return notes;
}

std::string change_of(const ContainerAdvice& container, std::size_t slot) {
  if (!container.estimates[slot]) {
    return "no samples";
  }
  const std::string before = request_of(container.before, estimated_resources[slot]);
  const std::string after = request_of(container.after, estimated_resources[slot]);
  return fmt::format("{} {}", before.empty() ? "none" : before, before == after ? "(kept)" : "-> " + after);
}

std::int64_t nodes_saved(const Recommendation& advice) {
  return static_cast<std::int64_t>(advice.nodes_needed_before) - static_cast<std::int64_t>(advice.nodes_needed_after);
}

void write_savings(const Page& page, const Recommendation& advice) {
  page.line("");
  for (std::size_t slot = 0; slot < estimated_resources.size(); ++slot) {
    const std::string_view resource = estimated_resources[slot];
    page.line(fmt::format("Requested {}: {} -> {}.", resource,
                          api::format_at_most(resource, advice.requested_before[slot]),
                          api::format_at_most(resource, advice.requested_after[slot])));
  }
  if (!advice.unplaced.empty()) {
    page.line(fmt::format("With the requests that they need, {} would find no node: {}.",
                          counted(advice.unplaced.size(), "pod"), page.abridged(advice.unplaced, 3)),
              Tone::bad);
  }
  if (advice.nodes > 0) {
    const std::int64_t saved = nodes_saved(advice);
    page.line(
        fmt::format("At today's replicas, that {} {}. The cluster has {}. The pods need {} now, and would need {}.",
                    saved >= 0 ? "saves" : "costs", counted(static_cast<std::size_t>(std::abs(saved)), "node"),
                    advice.nodes, advice.nodes_needed_before, advice.nodes_needed_after),
        Tone::strong);
  }
}

Json describe(const ContainerAdvice& container) {
  Json json{{"name", container.after.name}, {"days", container.days}};
  for (std::size_t slot = 0; slot < estimated_resources.size(); ++slot) {
    if (const std::optional<sizing::Estimate>& estimate = container.estimates[slot]) {
      const std::string_view resource = estimated_resources[slot];
      const std::string before = request_of(container.before, resource);
      const std::string after = request_of(container.after, resource);
      json[std::string(resource)] = {{"request", before.empty() ? Json() : Json(before)},
                                     {"target", after.empty() ? Json() : Json(after)},
                                     {"uncappedTarget", api::format_amount(resource, estimate->target)},
                                     {"lowerBound", api::format_amount(resource, estimate->lower)},
                                     {"upperBound", api::format_amount(resource, estimate->upper)},
                                     {"reasons", container.reasons[slot]}};
    }
  }
  return json;
}

/// A custom resource takes no strategic merge.
Json json_patch_of(const WorkloadAdvice& advice) {
  const api::PodSpec& written = *advice.part->written;
  api::PodSpec after = written;
  revise(after.containers, [&](api::Containers& containers) {
    for (const ContainerAdvice& container : advice.containers) {
      if (container.before != container.after) {
        std::ranges::replace(containers.list, container.after.name, container.after, &api::Container::name);
      }
    }
  });
  const Json patch = patches::patch_for(
      {.written = written, .before = written, .after = after, .is_guess = false, .is_stored_pod_remade = false},
      "/spec");
  return patch.empty() ? Json() : patches::patch_for_part(*advice.part, patch).value_or(Json());
}

}  // namespace

Json patch_of(const WorkloadAdvice& advice) {
  if (advice.part) {
    return json_patch_of(advice);
  }
  Json spec;
  for (const ContainerAdvice& container : advice.containers) {
    Json resources;
    for (const auto& [name, list] :
         {std::pair("requests", &api::Container::requests), std::pair("limits", &api::Container::limits)}) {
      for (const auto& [resource, quantity] : container.after.*list) {
        if (const api::Quantity* before = (container.before.*list).find(resource);
            before == nullptr || *before != quantity) {
          resources[name][resource] = api::format_quantity(resource, quantity);
        }
      }
    }
    if (!resources.is_null()) {
      spec[container.after.role == api::ContainerRole::main ? "containers" : "initContainers"].push_back(
          {{"name", container.after.name}, {"resources", std::move(resources)}});
    }
  }
  if (spec.is_null()) {
    return spec;
  }
  Json patch;
  Json& holder = advice.workload.owner.kind == api::WorkloadKind::cron_job ? patch["spec"]["jobTemplate"] : patch;
  holder["spec"]["template"]["spec"] = std::move(spec);
  return patch;
}

std::string patch_command(const WorkloadAdvice& advice, const ReportContext& scene) {
  const WorkloadName name{advice.workload.namespace_name, advice.part ? advice.part->holder : advice.workload.owner};
  const Json patch = patch_of(advice);
  std::vector<std::string> words{"--namespace=" + name.namespace_name, "patch", name.resource(), "-p", compact(patch)};
  words.insert(words.end(), advice.part ? 1 : 0, "--type=json");
  return patch.is_null() ? "" : scene.kubectl(words);
}

void write_table(const Page& page, const Recommendation& advice, const ReportContext& scene) {
  constexpr std::size_t most_rows = 30;
  page.line(fmt::format("Requests that match the usage of {}.", counted(advice.workloads.size(), "workload")),
            Tone::strong);
  std::vector<std::vector<Cell>> rows;
  for (const WorkloadAdvice& workload : advice.workloads) {
    for (const ContainerAdvice& container : workload.containers) {
      rows.push_back({{.text = workload.workload.to_string()},
                      {.text = container.after.name},
                      {.text = std::to_string(workload.pods.size())}});
      for (std::size_t slot = 0; slot < estimated_resources.size(); ++slot) {
        rows.back().push_back({.text = change_of(container, slot)});
      }
      rows.back().push_back({.text = fmt::format("{:.1f}", container.days)});
    }
  }
  write_rows(page, {"WORKLOAD", "CONTAINER", "PODS", "CPU", "MEMORY", "DAYS"}, std::move(rows), most_rows, "container");
  write_savings(page, advice);
  const std::size_t shown = page.shown(advice.workloads.size(), most_rows);
  for (const WorkloadAdvice& workload : std::span(advice.workloads).first(shown)) {
    const std::string command = patch_command(workload, scene);
    const std::vector<std::string> notes = notes_of(workload);
    if (!command.empty() || !notes.empty()) {
      page.line("");
      command.empty() ? page.line(fmt::format("# No patch for {}.", workload.workload.to_string()))
                      : page.command({command}, 0);
      std::ranges::for_each(notes, [&](const std::string& note) { page.line("  # " + note, Tone::warning); });
    }
  }
  page.left_out(advice.workloads.size() - shown, "workload");
}

void write_json(const Page& page, const Recommendation& advice, const ReportContext& scene) {
  Json report = roomy_object();
  Json& workloads = report["workloads"] = Json::array();
  for (const WorkloadAdvice& workload : advice.workloads) {
    workloads.push_back({{"workload", workload.workload.to_string()},
                         {"pods", workload.pods.size()},
                         {"containers", Json::array()},
                         {"patch", patch_of(workload)},
                         {"command", patch_command(workload, scene)},
                         {"notes", notes_of(workload)}});
    for (const ContainerAdvice& container : workload.containers) {
      workloads.back()["containers"].push_back(describe(container));
    }
  }
  report["unplaced"] = advice.unplaced;
  report["summary"] = {{"nodes", advice.nodes},
                       {"nodesNeededBefore", advice.nodes_needed_before},
                       {"nodesNeededAfter", advice.nodes_needed_after},
                       {"nodesSaved", nodes_saved(advice)}};
  for (std::size_t slot = 0; slot < estimated_resources.size(); ++slot) {
    const std::string_view resource = estimated_resources[slot];
    report["summary"][std::string(resource)] = {{"before", api::format_amount(resource, advice.requested_before[slot])},
                                                {"after", api::format_amount(resource, advice.requested_after[slot])}};
  }
  print(page, report);
}

}  // namespace berth::report
