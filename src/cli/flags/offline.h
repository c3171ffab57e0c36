#pragma once

#include <fmt/ranges.h>
#include "base/text.h"
#include "cli/flags/common.h"
#include "sim/admission/optional_plugins.h"

/// The flags of the commands that answer a question and end.
namespace berth::cli {

inline void add_source_flag(CLI::App& command, OfflineOptions& options, const std::string& names, bool applied,
                            const std::string& help) {
  const auto keep = [&options, applied](const std::string& path) {
    options.sources.push_back({.path = path, .applied = applied});
  };
  command.add_option_function<std::string>(names, keep, help)->type_name("PATH")->trigger_on_parse();
}

inline void add_input_flags(CLI::App& command, OfflineOptions& options) {
  add_source_flag(command, options, "-f,--filename", false,
                  "Manifests, a dump or a Compose file: a file, a folder, or - for standard input; repeatable");
  add_source_flag(command, options, "--apply", true,
                  "Like -f, but every object is a change to apply, even if it has a uid");
  command.add_flag("--live", options.live, "Also read the cluster of the current kubeconfig, read-only");
  add_cluster_flags(command, options.cluster);
  command
      .add_option("-n,--namespace", options.namespace_name,
                  "The namespace of objects and names that give none; status and explain then show no other")
      ->type_name("NAME");
  add_version(command, "--kube-version", options.kubernetes.version,
              "The cluster's version of Kubernetes, in place of the one that the input shows");
  add_repeatable(command, "--ignore-kind", options.ignored_kinds, "KIND.GROUP",
                 "Accept that objects of this kind are not judged, or cannot be listed; repeatable")
      ->delimiter(',');
  add_repeatable(command, "--workload-kinds", options.workload_kinds, "FILE",
                 "A WorkloadKinds file, which says what pods your own custom resources make; repeatable");
  command
      .add_option_function<std::string>(
          "--instance-types", [&options](const std::string& place) { options.price_lists.push_back({.place = place}); },
          "Types and prices: a CSV, Karpenter's or OpenCost's metrics, or AWS CLI JSON; repeatable")
      ->type_name("FILE|URL")
      ->trigger_on_parse();
  command
      .add_option("--instance-types-token-file", options.price_token_file,
                  "A bearer token, for --instance-types with the URL of a Prometheus")
      ->type_name("FILE");
}

inline void add_autoscaling_flags(CLI::App& command, OfflineOptions& options) {
  command.add_option("--node-pools", options.node_pools, "A NodePools file, of the nodes that can come and go")
      ->type_name("FILE");
  command.add_flag("--no-new-nodes", options.forbids_new_nodes,
                   "Do not count on the nodes that an autoscaler would add");
  add_repeatable(command, "--lose", options.what_if.lost, "NODES",
                 "Simulate that these nodes fail; with a label selector, no new node can have those labels");
}

inline void add_offline_flags(CLI::App& command, OfflineOptions& options, const std::vector<std::string>& formats) {
  add_input_flags(command, options);
  add_autoscaling_flags(command, options);
  add_engine_flags(command, options.config, options.seed);
  add_feature_gates_flag(command, options.kubernetes);
  if (!formats.empty()) {
    command.add_option("-o,--output", options.output, "How to print the result (default table)")
        ->check(CLI::IsMember(formats).description(""))
        ->type_name(fmt::to_string(fmt::join(formats, "|")));
  }
  const CLI::Validator is_plugin =
      CLI::IsMember(std::vector<std::string>(admission_plugin::all.begin(), admission_plugin::all.end()))
          .description("");
  add_repeatable(command, "--enable-admission-plugins", options.enabled_admission_plugins, "NAMES",
                 "Always simulate ExtendedResourceToleration, PodNodeSelector or PodTolerationRestriction")
      ->delimiter(',')
      ->check(is_plugin);
  add_repeatable(command, "--disable-admission-plugins", options.disabled_admission_plugins, "NAMES",
                 "Do not simulate these; MutatingAdmissionWebhook leaves out what webhooks add to pods")
      ->delimiter(',')
      ->check(is_plugin);
  command
      .add_flag("--server-dry-run", options.asks_server,
                "Have the API server and its webhooks admit a pod of each applied workload, as a dry run")
      ->needs(command.get_option("--live"));
  command.add_flag("--strict", options.is_strict, "Take a warning about the input as an error");
  command.add_flag("--all", options.all, "Do not cut long tables and lists short");
  command.add_flag("--timings", options.timings, "Print the time of each stage on standard error");
}

inline void add_all_namespaces_flag(CLI::App& command, OfflineOptions& options) {
  command.add_flag("-A,--all-namespaces", options.all_namespaces, "Show every namespace, even with -n");
}

inline void add_lint_flags(CLI::App& command, LintOptions& choices) {
  add_repeatable(command, "--only", choices.only, "RULES", "Check only these lint rules")->delimiter(',');
  add_repeatable(command, "--disable", choices.disabled, "RULES", "Leave these lint rules out")->delimiter(',');
  add_repeatable(command, "--set", choices.thresholds, "NAME=NUMBER", "Change a threshold of lint")->delimiter(',');
}

inline void add_what_if_flags(CLI::App& command, WhatIf& what_if) {
  for (CLI::Option* option : {
           add_repeatable(command, "--add-node", what_if.added, "NODE[=COUNT]", "Add copies of a node"),
           add_repeatable(command, "--label", what_if.labels, "NODES LABEL",
                          "Set a label, as key=value, or remove one, as key-"),
           add_repeatable(command, "--taint", what_if.taints, "NODES TAINT",
                          "Add a taint, as key=value:Effect, or remove one, as key-"),
           add_repeatable(command, "--remove-node", what_if.removed, "NODES", "Remove nodes at once"),
           add_repeatable(command, "--drain", what_if.drained, "NODES",
                          "Cordon nodes, and evict their pods as budgets allow"),
           add_repeatable(command, "--scale", what_if.scaled, "WORKLOAD=COUNT",
                          "Scale a workload, as in deploy/web=10"),
           add_repeatable(command, "--restart", what_if.restarted, "WORKLOAD",
                          "Roll a workload, or with the word applied all that are being applied"),
       }) {
    option->group("What if (NODES is names with commas between them, or a label selector)");
  }
}

inline void add_upgrade_flags(CLI::App& command, UpgradeOptions& choices) {
  const auto count = [](const std::string& text) {
    const std::optional<std::int64_t> number = parse_integer(text);
    return number && *number >= 0 && *number <= 10'000 ? "" : "expected a whole number of nodes, up to 10000";
  };
  add_repeatable(command, "--nodes", choices.nodes, "NODES",
                 "Names separated by commas, or a label selector; by default all but the control plane's");
  command.add_option("--surge", choices.surge, "How many new nodes may join before old ones are drained (default 1)")
      ->check(count)
      ->type_name("N");
  command
      .add_option("--max-unavailable", choices.max_unavailable,
                  "How many nodes may be drained before their replacements join (default 0)")
      ->check(count)
      ->type_name("N");
  add_version(command, "--to", choices.target, "Also tell what this version of Kubernetes changes");
}

inline void add_rebalance_flags(CLI::App& command, OfflineOptions& options, RebalanceOptions& choices) {
  add_offline_flags(command, options, {"table", "json", "html"});
  const auto percentage = [](const std::string& text) {
    const std::optional<double> number = parse_number(text);
    return number && (*number == 0 || *number >= 1) && *number <= 100 ? "" : "expected a percentage such as 80";
  };
  CLI::Option* policy = command
                            .add_option("--policy", choices.policy,
                                        "A DeschedulerPolicy, in place of --goal, --by, --hot-above and --empty-below")
                            ->type_name("FILE");
  add_repeatable(command, "--goal", choices.goals, "GOALS",
                 "repair (taints, node-affinity, pod-affinity and spread), relieve or empty; by default all")
      ->delimiter(',')
      ->check(CLI::IsMember({"repair", "taints", "node-affinity", "pod-affinity", "spread", "relieve", "empty"})
                  .description(""))
      ->excludes(policy);
  command.add_option("--by", choices.by, "What makes a node hot or little used (default requests)")
      ->check(CLI::IsMember({"requests", "load"}).description(""))
      ->type_name("requests|load")
      ->excludes(policy);
  command
      .add_option("--hot-above", choices.hot_above, "Relieve a node above this share of its CPU or memory (default 80)")
      ->check(percentage)
      ->type_name("PERCENT")
      ->excludes(policy);
  command
      .add_option("--empty-below", choices.empty_below,
                  "Empty a node that is at or below this share of its CPU and its memory (default 50)")
      ->check(percentage)
      ->type_name("PERCENT")
      ->excludes(policy);
  command.add_option("--fit", choices.to_fit, "Make room for this Pending pod or workload; alone, it is the only goal")
      ->type_name("NAME");
  CLI::Option* empty = add_repeatable(command, "--empty", choices.to_empty, "NODES",
                                      "Cordon these nodes and move their pods away; alone, it is the only goal");
  CLI::Option* cordon = command.add_flag_callback(
      "--cordon", [&choices] { choices.cordons = true; },
      "Cordon nodes to empty them (default with --goal empty, unless the profile packs)");
  command.add_flag_callback(
             "--no-cordon", [&choices] { choices.cordons = false; }, "Cordon no node")
      ->excludes(cordon)
      ->excludes(empty);
  command
      .add_option("--surge", choices.surge,
                  "When a replacement starts before the eviction (default when-needed: for a single replica)")
      ->check(CLI::IsMember({"when-needed", "always", "never"}).description(""))
      ->type_name("when-needed|always|never");
  command
      .add_option("--max-moves", choices.most_moves,
                  "The most pods to move (default 50 with --evict, or else no limit)")
      ->check(CLI::Range(0, 10'000'000).description(""))
      ->type_name("N");
  command.add_flag("--evict", choices.evicts, "Evict the pods from the live cluster, one at a time");
  add_duration(command, "--timeout", choices.timeout, "How long to wait for each replacement to be Ready (default 5m)");
  add_duration(command, "--interval", choices.interval, "Rebalance again and again, with this pause between runs");
  CLI::Option* undo = command.add_flag("--undo", choices.undoes,
                                       "Uncordon the nodes that berth cordoned, and take back any unfinished move");
  for (const char* other : {"--policy", "--goal", "--fit", "--empty", "--cordon", "--evict", "--interval"}) {
    undo->excludes(other);
  }
}

inline void add_recommend_flags(CLI::App& command, RecommendOptions& choices) {
  command.add_option("--prometheus", choices.prometheus, "A Prometheus that scrapes the kubelets' cAdvisor")
      ->type_name("URL");
  command.add_option("--prometheus-token-file", choices.token_file, "A bearer token for Prometheus")->type_name("FILE");
  add_duration(command, "--history", choices.history, "How much history to ask Prometheus for (default 192h)");
  add_duration(command, "--step", choices.step,
               "The time between samples; at least twice the scrape interval (default 5m)");
  add_repeatable(command, "--cpu-usage", choices.cpu_files, "FILE",
                 "A saved answer to a range query, in CPUs by container");
  add_repeatable(command, "--memory-usage", choices.memory_files, "FILE",
                 "A saved answer to a range query, in bytes of memory by container");
}

inline void add_manifest_format_flag(CLI::App& command, OfflineOptions& options) {
  command.add_option("-o,--output", options.output, "How to print the result (default yaml)")
      ->check(CLI::IsMember({"yaml", "json"}).description(""))
      ->type_name("yaml|json");
}

inline void add_convert_flags(CLI::App& command, OfflineOptions& options) {
  add_source_flag(command, options, "-f,--filename", false, "A Compose file, or - for standard input; repeatable");
  command.add_option("-n,--namespace", options.namespace_name, "Put the objects in this namespace")->type_name("NAME");
  add_manifest_format_flag(command, options);
}

inline void add_trust_flags(CLI::App& command, OfflineOptions& options, TrustOptions& choices) {
  const auto add_file = [&](const std::string& name, std::string& path, const std::string& help) {
    return command.add_option(name, path, help)->type_name("FILE");
  };
  command.add_option("IMAGE", choices.image, "With its digest, as in repository:tag@sha256:...")
      ->required()
      ->type_name("");
  add_file("--sbom", choices.sbom, "SPDX or CycloneDX, in JSON");
  add_file("--scan", choices.scan, "Trivy's or Grype's report, in JSON");
  CLI::Option* bundle = add_file("--bundle", choices.bundle, "What cosign writes with --bundle");
  add_file("--signature", choices.signature, "Or the signature alone, in base64")->excludes(bundle);
  add_file("--payload", choices.payload, "What was signed, unless the bundle holds it");
  add_file("--certificate", choices.certificate, "The signer's, unless the bundle holds it");
  add_file("--certificate-chain", choices.chain, "The authorities between that and a root");
  add_duration(command, "--valid-for", choices.lifetime, "Until the grade expires (default 720h)");
  add_source_flag(command, options, "-f,--filename", false, "The SchedulingPolicy that has the roots and the tiers");
  command.add_flag("--live", options.live, "Read that from the cluster of the current kubeconfig");
  add_cluster_flags(command, options.cluster);
  add_manifest_format_flag(command, options);
}

}  // namespace berth::cli
