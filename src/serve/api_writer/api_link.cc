#include "serve/api_writer/api_link.h"

#include <array>

#include "base/overloaded.h"
#include "io/prometheus/prometheus_load.h"

namespace berth {
namespace {

/// All within the rights of the stock roles system:kube-scheduler and system:volume-scheduler.
constexpr auto followed_kinds = std::to_array<std::string_view>(
    {"Node", "Namespace", "Service", "ReplicationController", "ReplicaSet", "StatefulSet", "PodDisruptionBudget",
     "PersistentVolume", "PersistentVolumeClaim", "StorageClass", "CSINode", "CSIDriver", "CSIStorageCapacity",
     "VolumeAttachment", "Pod"});

/// It stands among the kinds that are yet to be listed.
constexpr std::string_view prometheus = "Prometheus";
/// The first decisions are better for having the load, but a source that hangs must not hold them up for long.
constexpr std::chrono::seconds patience_for_load{5};

/// Several groups have a PodGroup.
std::string listing_of(const api::Kind& kind) { return api::qualified_kind(kind.name, kind.api_version); }

}  // namespace

ApiLink::ApiLink(Settings settings)
    : settings_(std::move(settings)),
      client_(settings_.access),
      dispatcher_(client_, settings_.limit, settings_.may_write),
      events_(client_, dispatcher_, settings_.metrics, settings_.instance),
      writer_(client_, dispatcher_, events_, tell_) {}

Result<> ApiLink::start() {
  BERTH_TRY(client_.authenticate());
  for (const api::Kind* kind : settings_.plugin_kinds) {
    if (kind->is_watched && std::ranges::count(kinds_, kind) == 0) {
      kinds_.push_back(kind);
    }
  }
  std::ranges::transform(followed_kinds, std::back_inserter(kinds_),
                         [](std::string_view name) { return api::core_kinds().find(name); });
  for (const api::Kind* kind : kinds_) {
    const api::Kind& followed = *kind;
    reflectors_.emplace_back(client_, decoder_, followed, tell_, [this, &followed](bool is_listed) {
      is_listed ? note_listed(listing_of(followed)) : note_unlisted(followed);
    });
  }
  if (settings_.follows_jobs) {  // They are only for metrics, so nothing waits for their list.
    reflectors_.emplace_back(client_, decoder_, *api::core_kinds().find("Job"), tell_, [](bool) {});
  }
  if (settings_.prometheus) {
    prometheus_thread_ = follow_load(
        *settings_.prometheus, [this](Event event) { settings_.mailbox.send(std::move(event)); },
        [this] {
          client_.post([this] {
            has_asked_prometheus_ = true;
            note_listed(prometheus);
          });
        });
  }
  if (!settings_.extenders.empty()) {
    BERTH_TRY(start_extenders());
  }
  client_.keep_probing();
  thread_ = std::jthread([this] {
    client_.run_until([this] {
      send_events();
      return give_up_at_ && ((dispatcher_.is_idle() && writer_.open_bindings() == 0 && calls_.is_idle()) ||
                             ApiClient::Clock::now() >= *give_up_at_);
    });
  });
  return {};
}

Result<> ApiLink::start_extenders() {
  auto extenders = ExtenderClient::make(settings_.access, settings_.extenders);
  BERTH_TRY(extenders);
  extenders_ = std::move(*extenders);
  extender_thread_ = std::jthread([this](const std::stop_token& stop) {
    for (std::vector<std::function<void()>> jobs; !stop.stop_requested();) {
      extender_jobs_.receive(jobs, ApiClient::Clock::now() + std::chrono::hours(1));
      for (const std::function<void()>& job : jobs) {
        stop.stop_requested() ? void() : job();
      }
    }
  });
  return {};
}

void ApiLink::tell(Event event) {
  constexpr std::size_t largest_batch = 256;
  unsent_.push_back(std::move(event));
  if (unsent_.size() >= largest_batch) {
    send_events();
  }
}

void ApiLink::send_events() {
  if (!unsent_.empty()) {
    settings_.mailbox.send_all(unsent_);
    unsent_.clear();
  }
}

void ApiLink::note_listed(std::string_view kind) {
  if (unlisted_.erase(std::string(kind)) > 0 && unlisted_.empty()) {
    tell(event::Synchronised{round_});
  }
}

void ApiLink::note_unlisted(const api::Kind& kind) {
  if (kind.is_measurement) {
    note_listed(listing_of(kind));
    return;
  }
  unlisted_.insert(listing_of(kind));
  tell(event::Unsynchronised{kind.resource});
}

void ApiLink::synchronise(std::uint64_t round) {
  client_.post([this, round] {
    round_ = round;
    std::ranges::transform(kinds_, std::inserter(unlisted_, unlisted_.end()),
                           [](const api::Kind* kind) { return listing_of(*kind); });
    if (settings_.prometheus && !has_asked_prometheus_) {
      unlisted_.emplace(prometheus);
    }
    client_.after(patience_for_load, [this] {
      note_listed(prometheus);
      for (const api::Kind* kind : kinds_) {
        kind->is_measurement ? note_listed(listing_of(*kind)) : void();
      }
    });
    for (Reflector& reflector : reflectors_) {
      reflector.start();
    }
  });
}

bool ApiLink::finish(std::chrono::seconds patience) {
  client_.post([this, patience] { give_up_at_ = ApiClient::Clock::now() + patience; });
  prometheus_thread_.request_stop();
  thread_ = {};
  prometheus_thread_ = {};
  extender_thread_.request_stop();
  extender_jobs_.interrupt();
  extender_thread_ = {};
  return writer_.open_bindings() == 0 && calls_.is_idle();
}

void ApiLink::submit(std::vector<Command> commands) {
  if (commands.empty()) {
    return;
  }
  client_.post([this, batch = std::move(commands)]() mutable {
    for (Command& command : batch) {
      carry_out(std::move(command));
    }
  });
}

void ApiLink::carry_out(Command command) {
  std::visit(Overloaded{
                 [&](command::Bind& bind) {
                   if (bind.extender) {
                     writer_.bind(std::move(bind),
                                  [this](const command::Bind& ready) { bind_through_extender(ready); });
                   } else {
                     writer_.bind(std::move(bind));
                   }
                 },
                 [&](command::Evict& eviction) { writer_.evict(eviction); },
                 [&](command::SetStatus& status) { writer_.set_status(std::move(status)); },
                 [&](command::DropStatus& drop) { writer_.drop_status(drop.pod); },
                 [&](command::Call& call) { calls_.submit(std::move(call)); },
                 [&](command::CallExtenders& question) {
                   extender_jobs_.send([this, question] { settings_.mailbox.send(extenders_->consult(question)); });
                 },
                 [&](PodEvent& event) { events_.record(std::move(event)); },
             },
             command);
}

void ApiLink::bind_through_extender(const command::Bind& bind) {
  extender_jobs_.send([this, bind] {
    const Result<bool> outcome =
        settings_.may_write() ? extenders_->bind(bind, bind.extender.value()) : fail("no longer the leader");
    client_.post([this, bind, outcome] { writer_.after_extender(bind, outcome); });
  });
}

}  // namespace berth
