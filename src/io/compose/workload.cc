// Which controller runs a service, and how it restarts and updates it.

#include <absl/time/time.h>

#include "base/text.h"
#include "io/compose/service.h"

namespace berth::compose {
namespace {

enum class Restart : std::uint8_t { unstated, never, on_failure, always };

Restart restart_of(const Field& service) {
  using enum Restart;
  if (const Field condition = service["deploy"]["restart_policy"]["condition"]) {
    return condition.choice<Restart>({{"none", never}, {"on-failure", on_failure}, {"any", always}}).value_or(unstated);
  }
  const Field restart = service["restart"];
  if (restart.text().starts_with("on-failure")) {
    return on_failure;
  }
  return restart.choice<Restart>({{"no", never}, {"false", never}, {"always", always}, {"unless-stopped", always}})
      .value_or(unstated);
}

/// How often a Job's pod may fail and be tried again. Nothing for Kubernetes' default.
std::optional<std::int64_t> retries_of(const Field& service, Restart restart) {
  if (restart != Restart::on_failure) {
    const bool is_swarm_job = service["deploy"]["mode"].text() == "replicated-job";
    return restart == Restart::always || (restart == Restart::unstated && is_swarm_job) ? std::nullopt
                                                                                        : std::optional(0);
  }
  const std::string_view text = service["restart"].text();
  const std::int64_t attempts = read_count(service["deploy"]["restart_policy"]["max_attempts"])
                                    .or_else([&] { return parse_integer(text.substr(text.find(':') + 1)); })
                                    .value_or(0);
  return attempts > 0 && attempts < INT32_MAX ? attempts : INT32_MAX;
}

/// A Deployment would start it again each time that it succeeds.
bool must_run_once(const Field& service, const Project& project) {
  return project.is_awaited(service.key(), "service_completed_successfully") ||
         service["deploy"]["restart_policy"]["condition"].text() == "none";
}

/// Servers too are often written with `restart: on-failure`, or `no`, and they are meant never to end.
bool may_run_once(const Field& service, const Project& project) {
  const Restart restart = restart_of(service);
  if (project.is_server(service) || project.is_awaited(service.key(), "service_healthy")) {
    return false;
  }
  // What others depend on is a server, unless it never restarts and has no data to serve.
  const bool is_needed = project.is_awaited(service.key(), "service_started") &&
                         (restart != Restart::never || !service["volumes"].items().empty());
  return (restart == Restart::never || restart == Restart::on_failure) && !is_needed;
}

Mode mode_of(const Field& service, const Project& project) {
  using enum Mode;
  const Field field = service["deploy"]["mode"];
  if (field.text() == "global-job") {
    field.fail("Kubernetes has no job that runs once on each node");
    return global;
  }
  const Mode stated = field.choice<Mode>({{"replicated", replicated}, {"global", global}, {"replicated-job", job}})
                          .value_or(replicated);
  const bool ends = may_run_once(service, project) || must_run_once(service, project);
  if (stated == global && must_run_once(service, project) && project.environment().purpose == Purpose::deploy) {
    field.fail("the service runs once, and a DaemonSet would run it for ever; use replicated-job");
  }
  const Restart restart = restart_of(service);
  if (stated == replicated && (restart == Restart::never || restart == Restart::on_failure) &&
      !must_run_once(service, project) && project.environment().purpose == Purpose::deploy) {
    service.warn(ends ? "is taken to run once, and becomes a Job; if it is a server, write restart: always"
                      : "is taken to be a server, and is started again whenever it ends; if it runs once, write "
                        "deploy.mode: replicated-job");
  }
  return stated == replicated && ends ? job : stated;
}

Json strategy_of(const Draft& draft) {
  // Swarm stops a task before it starts the next. The other way round, a service that is capped by node would stick.
  const Field update = draft.service["deploy"]["update_config"];
  const bool surges = update["order"].choice<bool>({{"start-first", true}, {"stop-first", false}}).value_or(false);
  const std::int64_t at_once = read_count(update["parallelism"]).value_or(1);
  // A rolling update starts the new pod while the old one is still stopping, and both would write.
  if (draft.keeps_data && draft.is_single_pod()) {
    return {{"type", "Recreate"}};
  }
  const Json step = at_once > 0 ? Json(at_once) : Json("100%");
  return {
      {"rollingUpdate", {{surges ? "maxSurge" : "maxUnavailable", step}, {surges ? "maxUnavailable" : "maxSurge", 0}}}};
}

void write_grace_period(const Field& field, Json& spec) {
  absl::Duration period;
  if (field && (!absl::ParseDuration(field.string(), &period) || period < absl::ZeroDuration())) {
    field.fail("expected a duration such as 1m30s");
  } else if (field) {
    spec["terminationGracePeriodSeconds"] = absl::ToInt64Seconds(absl::Ceil(period, absl::Seconds(1)));
  }
}

}  // namespace

Draft start_draft(const Field& service, std::string name, const Project& project) {
  const Field count = service["deploy"]["replicas"] ? service["deploy"]["replicas"] : service["scale"];
  Draft draft{.service = service,
              .name = std::move(name),
              .mode = mode_of(service, project),
              .replicas = read_count(count).value_or(1)};
  if (draft.mode == Mode::global && count) {
    count.fail("a global service has one replica on each node, and takes no number");
  }
  draft.pod["metadata"]["labels"] = labels_for(draft.name);
  draft.container()["name"] = draft.name;
  write_grace_period(service["stop_grace_period"], draft.spec());
  return draft;
}

Json workload_of(Draft draft) {
  const bool is_job = draft.mode == Mode::job;
  const char* lasting_kind = draft.mode == Mode::global ? "DaemonSet" : "Deployment";
  Json manifest = manifest_of(is_job ? "batch/v1" : "apps/v1", is_job ? "Job" : lasting_kind, draft.name);
  manifest["metadata"]["labels"] = labels_for(draft.name);
  Json& spec = manifest["spec"];
  if (is_job) {
    const std::optional<std::int64_t> retries = retries_of(draft.service, restart_of(draft.service));
    draft.spec()["restartPolicy"] = retries == 0 ? "Never" : "OnFailure";
    spec = {{"completions", draft.replicas}, {"parallelism", draft.replicas}};
    put(spec, "backoffLimit", retries ? Json(*retries) : Json());
  } else {
    spec["selector"]["matchLabels"] = labels_for(draft.name);
  }
  if (draft.mode == Mode::replicated) {
    spec["strategy"] = strategy_of(draft);
    spec["replicas"] = draft.replicas;
  }
  spec["template"] = std::move(draft.pod);
  return manifest;
}

}  // namespace berth::compose
