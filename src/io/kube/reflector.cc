#include "io/kube/reflector.h"

#include <spdlog/spdlog.h>

#include "io/kube/protobuf_reader.h"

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
    spdlog::warn("cannot {} {} at {}: {}", verb, kind_.resource, client_.server(), describe_failure(in_json(response)));
  }
  client_.retry(response, failures_++, [this, number = lists_] {
    if (number == lists_) {
      version_.empty() ? list() : watch();
    }
  });
}

void Reflector::list(const api::Kind& version) {
  served_ = version;
  const std::uint32_t number = ++lists_;
  version_.clear();
  const auto each = [this, number](api::Document::Index item) {
    if (number == lists_) {
      report(decoder_.decode(kind_, item));
    }
  };
  list_all(client_, decoder_, served_, each,
           [this, number](ListOutcome outcome) {
             if (number == lists_) {
               outcome ? take_list(std::move(*outcome)) : take_failure(outcome.error());
             }
           },
           {.with_failed_pods = true});
}

void Reflector::poll_later() {
  client_.after(client_.jittered(poll_interval, 0.2), [this, number = lists_] {
    if (number == lists_) {
      list();
    }
  });
}

void Reflector::take_list(std::string version) {
  if (std::exchange(is_absent_, false)) {
    spdlog::info("{} objects can now be read", kind_.name);
  }
  report_vanished();
  failed_lists_ = 0;
  listed_(true);
  if (kind_.provider == api::Kind::Provider::extension) {
    poll_later();
    return;
  }
  version_ = std::move(version);
  watch();
}

void Reflector::take_failure(const HttpResponse& response) {
  const auto take_as_not_installed = [this] {
    if (!served_.older_versions.empty()) {
      list(served_.older());
      return;
    }
    report_vanished();
    go_on_without(fmt::format("{} is not installed", kind_.api_version));
  };
  if (kind_.provider != api::Kind::Provider::kubernetes && response.status == 404) {
    take_as_not_installed();
  } else if (kind_.provider == api::Kind::Provider::extension) {
    go_on_without(describe_failure(response));  // What was read before stands, and ages.
  } else if (kind_.provider == api::Kind::Provider::definition && response.status == 403) {
    client_.send(discovery_request(served_), [=, this, number = lists_](const HttpResponse& discovery) {
      if (number == lists_) {
        is_not_served(served_, discovery) ? take_as_not_installed()
                                          : list_again(response, discovery.ok() || discovery.status == 403);
      }
    });
  } else {
    list_again(response, response.status == 403);
  }
}

void Reflector::go_on_without(const std::string& cause) {
  if (!std::exchange(is_absent_, true)) {
    spdlog::info("going on without {} objects: {}", kind_.name, cause);
  }
  failures_ = failed_lists_ = 0;
  listed_(true);
  poll_later();
}

void Reflector::list_again(const HttpResponse& response, bool is_forbidden) {
  constexpr unsigned most_failures = 5;
  if (++failed_lists_ > most_failures || is_forbidden) {
    listed_(false);
  }
  try_again("list", response);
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
    api::DecodeContext reading{.document = nothing};
    changed_({.object = kind_.decode(reading.object(), std::move(meta), decoder_.pool), .exists = false});
    return true;
  });
}

void Reflector::watch() {
  const auto duration = std::chrono::duration_cast<std::chrono::seconds>(client_.jittered(5min, 1));
  unread_.clear();
  HttpRequest request{
      .path = fmt::format("{}watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                          collection_url(served_, {.with_failed_pods = true}), duration.count(), url_escape(version_)),
      .headers = decoder_.headers_for(served_),
      .timeout = duration + 30s,
      .is_bulky = true,
      .on_data = [this, number = lists_](std::string_view bytes) { return number == lists_ && take_bytes(bytes); }};
  client_.send(std::move(request), [this, number = lists_](const HttpResponse& response) {
    if (number != lists_) {
      return;
    }
    if (response.status == 403 || response.status == 404 || response.status == 410 || version_.empty()) {
      spdlog::info("the watch on {} cannot be resumed; listing them again", kind_.resource);
      version_.clear();
      try_again("watch", {.status = 200});
    } else {
      try_again("watch", response);
    }
  });
}

bool Reflector::take_bytes(std::string_view bytes) {
  unread_ += bytes;
  // The length of a frame starts with a smaller byte than any line of JSON.
  const bool is_framed = !unread_.empty() && static_cast<unsigned char>(unread_.front()) < '\t';
  std::string_view rest = unread_;
  if (is_framed ? !take_frames(rest) : bytes.contains('\n') && !take_lines(rest)) {
    version_.clear();
    return false;
  }
  unread_.erase(0, unread_.size() - rest.size());
  return unread_.size() <= api::limits::object_bytes;
}

bool Reflector::take_lines(std::string_view& rest) {
  for (std::size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
    if (!decoder_.parser.parse(rest.substr(0, end), 1, decoder_.document) || !take_event()) {
      return false;
    }
    rest.remove_prefix(end + 1);
  }
  return true;
}

bool Reflector::take_frames(std::string_view& rest) {
  for (auto length = protobuf::frame_length(rest); length && rest.size() >= protobuf::frame_header + *length;
       length = protobuf::frame_length(rest)) {
    if (!protobuf::read_event(rest.substr(protobuf::frame_header, *length), decoder_.document)) {
      decoder_.give_up_protobuf(kind_.name);
      return false;
    }
    if (!take_event()) {
      return false;
    }
    rest.remove_prefix(protobuf::frame_header + *length);
  }
  return true;
}

// False for an error, which is nearly always that the point to resume from is too old. A fresh list cures them all.
bool Reflector::take_event() {
  api::DecodeContext reading{.document = decoder_.document};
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
