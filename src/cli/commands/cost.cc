#include "advice/cost/cost.h"

#include <algorithm>

#include "cli/omissions.h"
#include "cli/packing_configuration.h"
#include "cli/usage.h"
#include "report/cost/cost_report.h"
#include "report/sizing_report.h"
#include "report/web/node_map.h"
#include "sim/autoscalers/karpenter/objects.h"

namespace berth::cli {
namespace {

/// Workloads and a price list alone ask what a cluster for them would cost. Returns whether that is so.
bool assume_a_pool(CommandInput& command_input) {
  api::Input& input = command_input.input;
  const auto is_part_of_a_cluster = [](const api::Manifest& one) {
    return std::holds_alternative<api::Node>(one.object) || api::get_custom<karpenter::NodePool>(one.object) != nullptr;
  };
  const auto is_type = [](const api::Manifest& one) {
    return api::get_custom<api::InstanceType>(one.object) != nullptr;
  };
  if (!command_input.options.node_pools.empty() || std::ranges::any_of(input.manifests, is_part_of_a_cluster) ||
      std::ranges::none_of(input.manifests, is_type)) {
    return false;
  }
  const auto one_of = [](std::string_view key, std::vector<std::string> values) {
    return karpenter::Requirement{
        .rule = {.key = std::string(key), .op = api::Operator::in, .values = std::move(values)}};
  };
  input.manifests.push_back(
      {.object = karpenter::NodePool{.meta = {.name = "assumed"},
                                     .requirements = {one_of(api::arch_label, {"amd64"}),
                                                      one_of(api::capacity_type_label, {std::string(api::on_demand)}),
                                                      one_of(api::zone_label, {"a", "b", "c"})},
                                     .node_class = {.name = "assumed"},
                                     .consolidate_after = 0},
       .origin = input.manifests.front().origin});
  input.assumptions.emplace(
      "The input has no nodes and no pool, so the pool \"assumed\" has every amd64 type of the list, on demand, in "
      "three zones.");
  return true;
}

Result<> check_answerable(const ClusterState& cluster, const cost::Bill& bill, const CostChoices& choices) {
  if (!bill.unpriced.empty() && bill.unpriced.size() == bill.total.nodes) {
    return fail("none of the nodes has a price: {} is {}. Give --instance-types a list that has their types",
                bill.unpriced.front().name, report::kind_of(bill.unpriced.front()));
  }
  if (choices.survive == "zone" && cluster.nodes().topology(std::string(api::zone_label)).labelled().empty()) {
    return fail("--survive zone needs nodes with the label {}", api::zone_label);
  }
  return {};
}

void leave_unpriced_unjudged(const cost::CostReport& result, CommandInput& command_input) {
  for (const cost::CheapestFleet::Node& node : result.cheapest.nodes) {
    if (result.has_prices && !node.summary.price) {
      leave_unjudged(command_input.input,
                     {.object = "node/" + node.summary.name,
                      .kind = "Node",
                      .reason = "there is no price for " + report::kind_of(node.summary)},
                     command_input.options.ignored_kinds);
    }
  }
}

bool packs_already(const Scheduler& scheduler) {
  return std::ranges::all_of(scheduler.profiles(),
                             [](const Profile& one) { return one.leans(ScoringStrategy::packs); });
}

}  // namespace

Result<Outcome> review_cost(OfflineOptions options, const CostChoices& choices) {
  UsageReader usage(choices.usage);
  if (options.output == "kustomize" && !usage.is_asked()) {
    return fail("-o kustomize writes requests, which need usage; give --prometheus, or --cpu-usage and --memory-usage");
  }
  if (options.price_lists.empty() && !choices.usage.prometheus.empty()) {
    options.price_lists.push_back(
        {.place = choices.usage.prometheus, .token_file = choices.usage.token_file, .may_be_empty = true});
  }
  const Needs needs = usage.watching({.needs_budgets_after_plan = true});
  const auto read = CommandInput::read(options, needs);
  BERTH_TRY(read);
  CommandInput& command_input = **read;
  Result<Configuration> configuration = choose_configuration(command_input);
  BERTH_TRY(configuration);
  const bool is_pool_assumed = assume_a_pool(command_input);
  Workspace workspace(*read, *configuration);
  SimulatedCluster& cluster = workspace.cluster();
  configuration->features = cluster.state().features();
  const std::optional<PackingConfiguration> packing =
      packs_already(workspace.scheduler()) ? std::nullopt : with_packing(*configuration);
  std::optional<Scheduler> packing_scheduler;
  if (packing) {
    packing_scheduler.emplace(cluster.state(), packing->configuration.make_profiles(cluster.state()), options.seed,
                              packing->configuration.extender_roles());
  }
  BERTH_TRY(workspace.assemble(command_input.input, needs));

  cost::Bill bill = cost::make_bill(cluster);
  workspace.plan();
  BERTH_TRY(check_answerable(cluster.state(), bill, choices));
  const auto requests = usage.is_asked() ? usage.recommend(workspace, options.output != "kustomize") : std::nullopt;
  BERTH_TRY(requests);
  const sizing::Recommendation* advice = *requests ? &**requests : nullptr;
  if (options.output == "kustomize") {
    write_kustomization(*advice, cluster.state());
    return command_input.conclude(advice->unplaced.empty());
  }
  cost::CostReport result = [&] {
    ProgressBar bar("actions");
    const std::map<std::string, cost::Headroom> headrooms{
        {"", cost::Headroom::none}, {"node", cost::Headroom::node}, {"zone", cost::Headroom::zone}};
    return cost::review_cost(cluster, std::move(bill),
                             {.headroom = headrooms.at(choices.survive),
                              .requests = advice,
                              .packing_scheduler = packing_scheduler ? &*packing_scheduler : nullptr,
                              .packing_configuration = packing ? packing->text : "",
                              .progress = [&](std::size_t done, std::size_t total) { bar.show(done, total); }});
  }();
  if (is_pool_assumed) {  // There is nothing to run a command on.
    std::ranges::for_each(result.actions, [](cost::Action& action) { action.commands.clear(); });
    std::ranges::for_each(result.choices, [](cost::Action& action) { action.commands.clear(); });
  }
  leave_unpriced_unjudged(result, command_input);
  command_input.timings.end_stage("cost");
  report::draw_map(command_input.page(), cluster);
  options.output == "json" ? report::write_json(command_input.page(), result, advice, workspace.scene())
                           : report::write_table(command_input.page(), result, advice, workspace.scene());
  return command_input.conclude(result.pending.empty() && result.cheapest.stranded.empty());
}

}  // namespace berth::cli
