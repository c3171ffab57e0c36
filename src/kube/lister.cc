#include "kube/lister.h"

#include <memory>

namespace berth {
namespace {

struct Listing {
  ApiClient& client;
  Decoder& decoder;
  const api::Kind& kind;
  std::function<void(api::Document::Index)> each;
  std::function<void(ListOutcome)> done;
  unsigned page_size = 500;
};

void fetch_page(const std::shared_ptr<Listing>& listing, const std::string& position, unsigned refusals);

void take_page(const std::shared_ptr<Listing>& listing, const HttpResponse& response) {
  Decoder& decoder = listing->decoder;
  if (const auto parsed = decoder.parser.parse(response.body, 1, decoder.document); !parsed) {
    listing->done(std::unexpected(HttpResponse{.failure = parsed.error().cause}));
    return;
  }
  api::Reading reading{.document = decoder.document};
  const api::Field page = reading.object();
  const std::string version = page["metadata"]["resourceVersion"].string();
  const std::string position = page["metadata"]["continue"].string();
  if (version.empty() && !page["kind"].text().ends_with("MetricsList")) {
    listing->done(std::unexpected(HttpResponse{.failure = "the answer is not a Kubernetes list"}));
    return;
  }
  for (const api::Field item : page["items"].items()) {
    listing->each(item.index());
  }
  position.empty() ? listing->done(version) : fetch_page(listing, position, 0);
}

void fetch_page(const std::shared_ptr<Listing>& listing, const std::string& position, unsigned refusals) {
  constexpr unsigned most_refusals = 10;
  const std::string path =
      fmt::format("{}limit={}&continue={}", collection_url(listing->kind), listing->page_size, url_escape(position));
  listing->client.send({.path = path, .timeout = std::chrono::seconds(70)}, [=](HttpResponse response) {
    if (response.ok()) {
      take_page(listing, response);
    } else if (response.body.size() > api::limits::object_bytes && listing->page_size > 1) {
      listing->page_size /= 2;
      fetch_page(listing, position, refusals);
    } else if (response.status == 429 && refusals < most_refusals) {
      listing->client.retry(response, refusals, [=] { fetch_page(listing, position, refusals + 1); });
    } else {
      listing->done(std::unexpected(std::move(response)));
    }
  });
}

}  // namespace

StoredObject Decoder::decode(const api::Kind& kind, api::Document::Index value) {
  api::Reading reading{.document = document, .root = value};
  api::Object object = api::decode(reading.object(), kind, "", pool);
  return {.object = std::move(object), .problem = std::move(reading.error)};
}

std::string collection_url(const api::Kind& kind) {
  const std::string selector =
      kind.name == "Pod" ? "fieldSelector=" + url_escape("status.phase!=Succeeded,status.phase!=Failed") + "&" : "";
  return fmt::format("/{}/{}/{}?{}", kind.api_version == "v1" ? "api" : "apis", kind.api_version, kind.resource,
                     selector);
}

void list_all(ApiClient& client, Decoder& decoder, const api::Kind& kind,
              std::function<void(api::Document::Index)> each, std::function<void(ListOutcome)> done) {
  fetch_page(std::make_shared<Listing>(Listing{
                 .client = client, .decoder = decoder, .kind = kind, .each = std::move(each), .done = std::move(done)}),
             "", 0);
}

}  // namespace berth
