#include "cli/workspace.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "input/loader.h"
#include "kube/live_input.h"

namespace berth::cli {

namespace {

Result<Configuration> load_configuration(const std::string& path) {
  if (path.empty()) {
    return default_configuration();
  }
  const auto document = read_document(path);
  BERTH_TRY(document);
  return configure(*document, path);
}

}  // namespace

Workspace::Workspace(const OfflineOptions& options, Timings timings, Configuration configuration)
    : shows_all_(options.all),
      namespace_name_(options.namespace_name),
      timings_(timings),
      scheduler_(cluster_.state(), std::move(configuration.profiles), options.seed, configuration.extender_roles()) {}

Page Workspace::page() const {
  return {.out = std::cout, .colour = wants_colour(STDOUT_FILENO), .complete = shows_all_};
}

Result<> Workspace::read(const OfflineOptions& options, api::Input& input) {
  if (options.live) {
    const auto access = find_cluster(options.cluster);
    BERTH_TRY(access);
    BERTH_TRY(read_cluster(*access, pool_, input));
    namespace_name_ = namespace_name_.empty() ? access->namespace_name : namespace_name_;
  }
  namespace_name_ = namespace_name_.empty() ? "default" : namespace_name_;
  Loader loader(namespace_name_, pool_, input);
  for (const OfflineOptions::Source& source : options.sources) {
    BERTH_TRY(loader.load(source.path, source.applied ? Loader::Treatment::applied : Loader::Treatment::by_uid));
  }
  timings_.end_stage("read");
  BERTH_TRY(cluster_.assemble(input));
  timings_.end_stage("assemble");
  return {};
}

Result<std::unique_ptr<Workspace>> Workspace::open(const OfflineOptions& options) {
  if (options.sources.empty() && !options.live) {
    return fail("there is no input; give -f with a file, a folder or -, or --live for the current cluster");
  }
  if (std::ranges::count(options.sources, "-", &OfflineOptions::Source::path) + (options.config == "-" ? 1 : 0) > 1) {
    return fail("standard input can be read only once");
  }
  const Timings timings(options.timings);
  auto configuration = load_configuration(options.config);
  BERTH_TRY(configuration);
  api::Input input{.warnings = configuration->warnings};
  auto workspace = std::make_unique<Workspace>(options, timings, std::move(*configuration));
  const Result<> outcome = workspace->read(options, input);
  print_warnings(input.warnings, options.all);  // Before any error, which a misspelt field may explain.
  BERTH_TRY(outcome);
  return workspace;
}

}  // namespace berth::cli
