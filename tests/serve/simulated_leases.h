#pragma once

#include <functional>
#include <map>

#include "io/kube/leases.h"

namespace berth::test {

struct LeaseStore {
  std::map<std::string, Lease> leases;
  std::uint64_t revision = 0;
};

/// One client's way to a LeaseStore.
class SimulatedLeases final : public Leases {
 public:
  enum class EvictionOutcome : std::uint8_t { answered, lost, unanswered };

  explicit SimulatedLeases(LeaseStore& store) : store_(store) {}

  /// Asked before each call. It may do whatever else happens meanwhile.
  std::function<EvictionOutcome()> eviction_outcome = [] { return EvictionOutcome::answered; };

  Result<std::optional<Lease>> get(const std::string& name) override {
    return call([&]() -> Result<std::optional<Lease>> {
      return store_.leases.contains(name) ? std::optional(store_.leases.at(name)) : std::nullopt;
    });
  }

  Result<std::vector<Lease>> list(const std::string& label, const std::string& value) override {
    return call([&]() -> Result<std::vector<Lease>> {
      std::vector<Lease> found;
      for (const auto& [name, lease] : store_.leases) {
        if (lease.labels.contains(label) && lease.labels.at(label) == value) {
          found.push_back(lease);
        }
      }
      return found;
    });
  }

  Result<Lease> put(const Lease& lease) override {
    return call([&]() -> Result<Lease> {
      BERTH_TRY(check_version(lease));
      Lease& stored = store_.leases[lease.name] = lease;
      stored.version = stored.renewed = std::to_string(++store_.revision);
      return stored;
    });
  }

  Result<> remove(const Lease& lease) override {
    return call([&]() -> Result<> {
      BERTH_TRY(store_.leases.contains(lease.name) ? check_version(lease) : Result<>());
      store_.leases.erase(lease.name);
      return {};
    });
  }

 private:
  [[nodiscard]] Result<> check_version(const Lease& lease) const {
    const auto found = store_.leases.find(lease.name);
    return lease.version == (found == store_.leases.end() ? "" : found->second.version) ? Result<>() : fail("conflict");
  }

  template <typename Request>
  std::invoke_result_t<Request> call(const Request& request) {
    const EvictionOutcome its = eviction_outcome();
    if (its == EvictionOutcome::lost) {
      return fail("lost");
    }
    auto answer = request();
    return its == EvictionOutcome::answered ? answer : fail("unanswered");
  }

  LeaseStore& store_;
};

}  // namespace berth::test
