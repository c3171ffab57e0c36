#include "kube/reflector.h"

#include <spdlog/spdlog.h>

namespace berth {

using namespace std::chrono_literals;

void Reflector::report(StoredObject stored) {
  if (std::string key = api::meta_of(stored.object).key(); stored.exists) {
    known_.insert_or_assign(std::move(key), lists_);
  } else {
    known_.erase(key);
  }
  changed_(std::move(stored));
}

void Reflector::try_again(std::string_view verb, const HttpResponse& response) {
  if (!response.ok()) {
    spdlog::warn("cannot {} {} at {}: {}", verb, kind_.resource, client_.server(), describe_failure(response));
  }
  client_.retry(response, failures_++, [this, number = lists_] {
    if (number == lists_) {
      version_.empty() ? list() : watch();
    }
  });
}

void Reflector::list() {
  const std::uint32_t number = ++lists_;
  version_.clear();
  const auto each = [this, number](api::Document::Index item) {
    if (number == lists_) {
      report(decoder_.decode(kind_, item));
    }
  };
  list_all(client_, decoder_, kind_, each, [this, number](ListOutcome outcome) {
    if (number == lists_) {
      take_list(std::move(outcome));
    }
  });
}

bool Reflector::means_absent(const HttpResponse& response) const {
  using enum api::Kind::Provider;
  return kind_.provider == extension ||
         (kind_.provider == definition && (response.status == 404 || response.status == 403));
}

void Reflector::poll_later() {
  client_.after(client_.jittered(poll_interval, 0.2), [this, number = lists_] {
    if (number == lists_) {
      list();
    }
  });
}

void Reflector::take_list(ListOutcome outcome) {
  if (!outcome && !means_absent(outcome.error())) {
    try_again("list", outcome.error());
    return;
  }
  const bool was_absent = std::exchange(is_absent_, !outcome);
  if (!outcome && !was_absent) {
    spdlog::info("going on without {} objects: {}", kind_.name,
                 outcome.error().status == 404 ? fmt::format("{} is not installed", kind_.api_version)
                                               : describe_failure(outcome.error()));
  } else if (outcome && was_absent) {
    spdlog::info("{} objects can now be read", kind_.name);
  }
  // A right that is lost, or a server that is down, does not undo what was read before.
  if (outcome || outcome.error().status == 404) {
    report_vanished();
  }
  listed_();
  if (!outcome || kind_.provider == api::Kind::Provider::extension) {
    poll_later();
    return;
  }
  version_ = std::move(*outcome);
  watch();
}

void Reflector::report_vanished() {
  api::Document nothing;
  nothing.add(api::Document::Type::object, {}, {}, 1);
  std::erase_if(known_, [&](const auto& entry) {
    const auto& [key, last_seen] = entry;
    if (last_seen == lists_) {
      return false;
    }
    const std::size_t slash = key.find('/');
    api::Meta meta{.name = key.substr(slash + 1), .namespace_name = kind_.namespaced ? key.substr(0, slash) : ""};
    api::Reading reading{.document = nothing};
    changed_({.object = kind_.decode_body(reading.object(), std::move(meta), decoder_.pool), .exists = false});
    return true;
  });
}

void Reflector::watch() {
  const auto duration = std::chrono::duration_cast<std::chrono::seconds>(client_.jittered(5min, 1));
  unfinished_line_.clear();
  HttpRequest request{
      .path = fmt::format("{}watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                          collection_url(kind_), duration.count(), url_escape(version_)),
      .timeout = duration + 30s,
      .is_bulky = true,
      .on_data = [this, number = lists_](std::string_view bytes) { return number == lists_ && take_bytes(bytes); }};
  client_.send(std::move(request), [this, number = lists_](const HttpResponse& response) {
    if (number != lists_) {
      return;
    }
    if (response.status == 410 || means_absent(response) || version_.empty()) {
      spdlog::info("the watch on {} cannot be resumed; listing them again", kind_.resource);
      version_.clear();
      try_again("watch", {.status = 200});
    } else {
      try_again("watch", response);
    }
  });
}

bool Reflector::take_bytes(std::string_view bytes) {
  for (std::size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    unfinished_line_ += bytes.substr(0, end);
    bytes.remove_prefix(end + 1);
    if (!take_event(unfinished_line_)) {
      version_.clear();
      return false;
    }
    unfinished_line_.clear();
  }
  unfinished_line_ += bytes;
  return unfinished_line_.size() <= api::limits::object_bytes;
}

// False for an error, which is nearly always that the point to resume from is too old. A fresh list cures them all.
bool Reflector::take_event(std::string_view line) {
  if (!decoder_.parser.parse(line, 1, decoder_.document)) {
    return false;
  }
  api::Reading reading{.document = decoder_.document};
  const std::string_view type = reading.object()["type"].text();
  const api::Field object = reading.object()["object"];
  if (type == "ERROR" || !object) {
    return false;
  }
  failures_ = 0;
  version_ = object["metadata"]["resourceVersion"].text();
  if (type != "BOOKMARK") {
    StoredObject stored = decoder_.decode(kind_, object.index());
    stored.exists = type != "DELETED";
    report(std::move(stored));
  }
  return true;
}

}  // namespace berth
