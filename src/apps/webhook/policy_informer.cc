#include "apps/webhook/policy_informer.h"

#include <spdlog/spdlog.h>

#include <future>

#include "api/decode/answer.h"
#include "base/clock.h"
#include "base/text.h"
#include "plugins/registry.h"

namespace berth::webhook {

Result<std::unique_ptr<PolicyInformer>> PolicyInformer::open(const ClusterAccess& access) {
  auto cache = std::make_unique<PolicyInformer>(access);
  ApiClient& client = cache->client_;
  BERTH_TRY(client.authenticate());
  for (const std::string_view name : {"SchedulingPolicy", "Repository", "ImageTrust", "PriorityClass", "Node"}) {
    const api::Kind& kind = *plugins::registry().kinds().find(name);
    if (const HttpResponse first = client.call({.path = collection_url(kind) + "limit=1"}); !first.ok()) {
      return fail("cannot list {} at {}: {}", kind.resource, client.server(),
                  first.status == 404 ? "apply the definitions in the chart's crds folder" : describe_failure(first));
    }
    cache->follow(kind);
  }
  cache->thread_ = std::jthread([&client, &reflectors = cache->reflectors_](const std::stop_token& stop) {
    std::ranges::for_each(reflectors, &Reflector::start);
    client.keep_probing();
    client.run_until([&] { return stop.stop_requested(); });
  });
  return cache;
}

PolicyInformer::~PolicyInformer() {
  thread_.request_stop();
  client_.post([] {});
}

void PolicyInformer::follow(const api::Kind& kind) {
  const auto changed = [this](StoredObject stored) {
    stored.make_safe();
    const std::scoped_lock lock(mutex_);
    cache_.learn(stored.object, stored.exists);
  };
  ++unlisted_;
  reflectors_.emplace_back(client_, decoder_, kind, changed, [this, was_listed = false](bool is_listed) mutable {
    if (std::exchange(was_listed, is_listed) != is_listed) {
      is_listed ? --unlisted_ : ++unlisted_;
    }
  });
}

void PolicyInformer::consult(const std::function<void(const PolicyCache&)>& reader, const Fresh& fresh) {
  std::map<std::string, std::optional<api::Repository>> repositories;
  std::map<std::string, std::optional<PolicyCache::Node>> nodes;
  for (const api::Repository& repository : fresh.repositories) {
    repositories[repository.meta.name] = repository;
  }
  if (fresh.node) {
    nodes[fresh.node->meta.name] = PolicyCache::Node{.labels = fresh.node->meta.labels, .taints = fresh.node->taints};
  }
  const auto swap = [](auto& entries, auto& kept) {
    for (auto& [name, entry] : entries) {
      entry = exchange_entry(kept, name, std::move(entry));
    }
  };
  const std::scoped_lock lock(mutex_);
  cache_.trust_store.now = time_of_day();
  swap(repositories, cache_.repositories);
  swap(nodes, cache_.nodes);
  reader(cache_);
  swap(repositories, cache_.repositories);
  swap(nodes, cache_.nodes);
}

HttpResponse PolicyInformer::call(HttpRequest request) {
  request.timeout = std::chrono::seconds(4);  // The API server and GitHub both wait ten.
  const auto answer = std::make_shared<std::promise<HttpResponse>>();
  std::future<HttpResponse> awaited = answer->get_future();
  client_.post([this, answer, request = std::move(request)] {
    client_.send(request, [answer](HttpResponse response) { answer->set_value(std::move(response)); });
  });
  return awaited.get();
}

Result<std::optional<api::Object>> PolicyInformer::fetch(std::string_view kind, const std::string& name) {
  const api::Kind& known = *plugins::registry().kinds().find(kind);
  const std::string collection = collection_url(known);
  const HttpResponse response =
      call({.path = fmt::format("{}/{}", collection.substr(0, collection.find('?')), url_escape(name))});
  if (response.status == 404) {
    return std::nullopt;
  }
  Answer answer(response.body);
  api::Pool pool;
  api::Object object = api::decode(answer.root(), known, "", pool);
  if (!response.ok() || !answer.is_sound()) {
    return fail("cannot read the {} {}: {}", kind, name,
                response.ok() ? "it is malformed" : describe_failure(response));
  }
  return object;
}

}  // namespace berth::webhook
