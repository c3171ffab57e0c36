#include "io/kube/lister.h"

#include <spdlog/spdlog.h>
#include <algorithm>
#include <memory>

#include "api/decode/answer.h"
#include "base/json_text.h"
#include "base/text.h"
#include "io/kube/protobuf_reader.h"
#include "io/kube/requests/pod_requests.h"

namespace berth {
namespace {

struct Listing {
  ApiClient& client;
  Decoder& decoder;
  api::Kind kind;
  std::string url;
  std::function<void(api::Document::Index)> each;
  std::function<void(ListOutcome)> done;
  unsigned page_size = 500;
  unsigned setbacks = 0;  ///< A page that was asked for before the last is not wanted.
  bool is_over = false;

  void end(ListOutcome outcome) {
    is_over = true;
    done(std::move(outcome));
  }
};

void fetch_page(const std::shared_ptr<Listing>& listing, const std::string& position, unsigned refusals);

void take_page(const std::shared_ptr<Listing>& listing, const std::string& own_position, const HttpResponse& response) {
  Decoder& decoder = listing->decoder;
  const bool is_protobuf = protobuf::is_envelope(response.body);
  // The server writes the next page while we read this one.
  const std::string position =
      is_protobuf ? protobuf::peek_continue(response.body) : decoder.parser.peek(response.body, "/metadata/continue");
  if (!position.empty()) {
    fetch_page(listing, position, 0);
    listing->client.flush();
  }
  if (is_protobuf && listing->setbacks == 0) {
    if (!protobuf::read(response.body, decoder.document)) {
      decoder.give_up_protobuf(listing->kind.name);
      ++listing->setbacks;
      fetch_page(listing, own_position, 0);
      return;
    }
  } else if (const auto parsed = decoder.parser.parse(response.body, 1, decoder.document); !parsed) {
    listing->end(std::unexpected(HttpResponse{.failure = parsed.error().cause}));
    return;
  }
  api::DecodeContext reading{.document = decoder.document};
  const api::Field page = reading.object();
  const std::string version = page["metadata"]["resourceVersion"].string();
  if (version.empty() && !page["kind"].text().ends_with("MetricsList")) {
    listing->end(std::unexpected(HttpResponse{.failure = "the answer is not a Kubernetes list"}));
    return;
  }
  for (const api::Field item : page["items"].items()) {
    listing->each(item.index());
  }
  if (position.empty()) {
    listing->end(version);
  }
}

void fetch_page(const std::shared_ptr<Listing>& listing, const std::string& position, unsigned refusals) {
  constexpr unsigned most_refusals = 10;
  const std::string path =
      fmt::format("{}limit={}&continue={}", listing->url, listing->page_size, url_escape(position));
  listing->client.send({.path = path,
                        .headers = listing->decoder.headers_for(listing->kind),
                        .timeout = std::chrono::seconds(70),
                        .is_bulky = true},
                       [=, setbacks = listing->setbacks](HttpResponse response) {
                         if (listing->is_over || setbacks != listing->setbacks) {
                           return;
                         }
                         if (response.ok()) {
                           take_page(listing, position, response);
                         } else if (response.body.size() > api::limits::object_bytes && listing->page_size > 1) {
                           listing->page_size /= 2;
                           fetch_page(listing, position, refusals);
                         } else if (response.status == 429 && refusals < most_refusals) {
                           listing->client.retry(response, refusals,
                                                 [=] { fetch_page(listing, position, refusals + 1); });
                         } else {
                           listing->end(std::unexpected(in_json(std::move(response))));
                         }
                       });
}

}  // namespace

void StoredObject::make_safe() {
  if (!problem || !exists) {
    return;
  }
  spdlog::error("cannot understand {} {}: {}", kind->name, printable(api::meta_of(object).key()),
                printable(problem->to_string()));
  if (kind->make_safe != nullptr) {
    kind->make_safe(object, *problem);
  }
}

StoredObject Decoder::decode(const api::Kind& kind, api::Document::Index value) {
  api::DecodeContext reading{.document = document, .root = value};
  api::Object object = api::decode(reading.object(), kind, "", pool);
  std::string proposal =
      kind.name == "Pod" ? reading.object()["metadata"]["annotations"][proposal_annotation].string() : "";
  return {
      .object = std::move(object), .kind = &kind, .problem = std::move(reading.error), .proposal = std::move(proposal)};
}

std::vector<std::string> Decoder::headers_for(const api::Kind& kind) const {
  return kind.api_version == "v1" && in_protobuf.contains(kind.name) ? std::vector{std::string(protobuf::accept_header)}
                                                                     : std::vector<std::string>();
}

void Decoder::give_up_protobuf(std::string_view kind) {
  if (in_protobuf.erase(kind) > 0) {
    spdlog::debug("a {} has a field that berth does not know in protobuf; going on in JSON", kind);
  }
}

HttpResponse in_json(HttpResponse refusal) {
  if (api::Document status; protobuf::is_envelope(refusal.body) && protobuf::read(refusal.body, status)) {
    api::DecodeContext reading{.document = status};
    refusal.body = text_of({{"message", reading.object()["message"].string()}});
  }
  return refusal;
}

std::string collection_url(const api::Kind& kind, const ListFilter& filter) {
  std::string fields = filter.fields;
  if (kind.name == "Pod") {
    fields += fmt::format("{}status.phase!=Succeeded{}", fields.empty() ? "" : ",",
                          filter.with_failed_pods ? "" : ",status.phase!=Failed");
  }
  if (!kind.only_name.empty()) {  // A role can then allow this one object alone.
    fields += fmt::format("{}metadata.name={}", fields.empty() ? "" : ",", kind.only_name);
  }
  const auto parameter = [](std::string_view name, const std::string& value) {
    return value.empty() ? "" : fmt::format("{}={}&", name, url_escape(value));
  };
  return fmt::format("/{}/{}/{}?{}{}", kind.api_version == "v1" ? "api" : "apis", kind.api_version, kind.resource,
                     parameter("fieldSelector", fields), parameter("labelSelector", filter.labels));
}

HttpRequest discovery_request(const api::Kind& kind) { return {.path = fmt::format("/apis/{}", kind.api_version)}; }

bool is_not_served(const api::Kind& kind, const HttpResponse& discovery) {
  if (!discovery.ok()) {
    return discovery.status == 404;
  }
  Answer served(discovery.body);
  const auto names = served["resources"].required().list([](const api::Field& one) { return one["name"].text(); });
  return served.is_sound() && std::ranges::count(names, kind.resource) == 0;
}

void list_all(ApiClient& client, Decoder& decoder, const api::Kind& kind,
              std::function<void(api::Document::Index)> each, std::function<void(ListOutcome)> done,
              const ListFilter& filter) {
  fetch_page(std::make_shared<Listing>(Listing{.client = client,
                                               .decoder = decoder,
                                               .kind = kind,
                                               .url = collection_url(kind, filter),
                                               .each = std::move(each),
                                               .done = std::move(done)}),
             "", 0);
}

Result<> list_now(ApiClient& client, Decoder& decoder, const api::Kind& kind, const ListFilter& filter,
                  std::function<void(api::Document::Index)> each) {
  Result<> result;
  bool is_done = false;
  const auto done = [&](const ListOutcome& outcome) {
    result = outcome ? Result<>() : fail("cannot list {}: {}", kind.resource, describe_failure(outcome.error()));
    is_done = true;
  };
  list_all(client, decoder, kind, std::move(each), done, filter);
  client.run_until([&] { return is_done; });
  return result;
}

}  // namespace berth
