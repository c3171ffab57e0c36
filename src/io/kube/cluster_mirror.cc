#include "io/kube/cluster_mirror.h"

#include <algorithm>

#include "io/kube/live_input.h"

namespace berth {

Result<std::unique_ptr<ClusterMirror>> ClusterMirror::start(const ClusterAccess& access,
                                                            std::span<const api::Kind* const> kinds) {
  auto mirror = std::make_unique<ClusterMirror>(access);
  {
    // A Reflector waits out every refusal, so one plain reading first tells which of them are final.
    api::Input first;
    BERTH_TRY(read_cluster(access, kinds, mirror->pool_, first));
    mirror->unlisted_ = std::move(first.unlisted);
    mirror->installed_profiles_ = std::move(first.installed_profiles);
  }
  BERTH_TRY(mirror->client_.authenticate());
  for (const api::Kind* kind : kinds) {
    if (!kind->resource.empty() && std::ranges::count(mirror->unlisted_, kind, &api::Unlisted::kind) == 0) {
      mirror->follow(mirror->tables_.emplace_back(kind));
    }
  }
  mirror->client_.keep_probing();
  mirror->client_.run_until(
      [&] { return std::ranges::all_of(mirror->tables_, [](const Table& one) { return one.is_listed.has_value(); }); });
  mirror->thread_ =
      std::jthread([self = mirror.get()] { self->client_.run_until([self] { return self->is_stopped_; }); });
  return mirror;
}

ClusterMirror::~ClusterMirror() {
  client_.post([this] { is_stopped_ = true; });
}

void ClusterMirror::follow(Table& table) {
  const auto changed = [this, &table](StoredObject stored) {
    const std::scoped_lock lock(mutex_);
    if (std::string key = api::meta_of(stored.object).key(); stored.exists) {
      table.objects.insert_or_assign(std::move(key), std::move(stored));
    } else {
      table.objects.erase(key);
    }
    ++version_;
  };
  const auto listed = [this, &table](bool is_listed) {
    const std::scoped_lock lock(mutex_);
    version_ += std::exchange(table.is_listed, is_listed) != is_listed ? 1 : 0;
  };
  reflectors_.emplace_back(client_, decoder_, *table.kind, changed, listed).start();
}

Result<> ClusterMirror::read(api::Pool& pool, api::Input& input) const {
  BERTH_TRY(read_cluster(access_, {}, pool, input));
  std::ranges::copy(unlisted_, std::back_inserter(input.unlisted));
  input.installed_profiles = installed_profiles_;
  const api::Origin origin = cluster_origin();
  const std::scoped_lock lock(mutex_);
  for (const Table& table : tables_) {
    if (!table.is_listed.value_or(false)) {
      return fail("cannot list {} any more, so the answer could be wrong", table.kind->resource);
    }
    for (const auto& [key, kept] : table.objects) {
      StoredObject stored = kept;
      set_aside_unknown(stored, *table.kind, input);
      const api::Manifest& manifest = input.manifests.emplace_back(std::move(stored.object), origin);
      if (stored.problem) {
        return fail("{}", manifest.locate(*stored.problem));
      }
    }
  }
  return {};
}

}  // namespace berth
