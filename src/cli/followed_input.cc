#include "cli/followed_input.h"

#include <algorithm>
#include <filesystem>

#include "base/clock.h"
#include "base/stable_hash.h"
#include "sim/autoscalers/node_autoscaling.h"

namespace berth::cli {
namespace {

/// Changes when a file at or under the path is written, comes or goes.
std::uint64_t stamp_of(const std::string& path) {
  std::error_code unknown;
  const auto stamp = [&](const std::filesystem::path& file) {
    const auto written = std::filesystem::last_write_time(file, unknown).time_since_epoch().count();
    return stable_hash(static_cast<std::uint64_t>(written), file.string());
  };
  std::uint64_t sum = stamp(path);
  for (std::filesystem::recursive_directory_iterator entry(path, unknown), end; entry != end;
       entry.increment(unknown)) {
    sum += stamp(entry->path());
  }
  return sum;
}

std::vector<std::string> paths_of(const OfflineOptions& options) {
  std::vector<std::string> paths{options.config, options.node_pools};
  std::ranges::transform(options.sources, std::back_inserter(paths), &OfflineOptions::Source::path);
  std::ranges::transform(options.price_lists, std::back_inserter(paths), &PriceSource::place);
  std::ranges::copy(options.workload_kinds, std::back_inserter(paths));
  return paths;
}

bool can_be_read_again(const std::string& path) {
  std::error_code unknown;
  return path != "-" && !std::filesystem::is_other(path, unknown);
}

}  // namespace

Result<std::unique_ptr<FollowedInput>> FollowedInput::start(OfflineOptions options) {
  if (!std::ranges::all_of(paths_of(options), can_be_read_again)) {
    return fail("berth ui reads its input again when that changes, so save what is piped to a file first");
  }
  auto followed = std::make_unique<FollowedInput>();
  if (options.live) {
    const Result<ClusterAccess> access = options.access();
    BERTH_TRY(access);
    options.pinned = *access;
    Result<operators::CustomKinds> custom_kinds = operators::CustomKinds::load(options.workload_kinds);
    BERTH_TRY(custom_kinds);
    followed->custom_kinds_ = std::move(*custom_kinds);
    api::KindRegistry kinds = scaling::simulated_kinds();
    followed->custom_kinds_.add_to(kinds);
    auto mirror = ClusterMirror::start(*access, kinds.all());
    BERTH_TRY(mirror);
    followed->mirror_ = std::move(*mirror);
  }
  followed->options_ = std::move(options);
  BERTH_TRY(followed->latest());
  return followed;
}

std::string FollowedInput::version() const {
  constexpr std::int64_t minute = 60;  // Ages go on, and an API server that is away sends no event.
  std::uint64_t files = 0;
  std::ranges::for_each(paths_of(options_), [&](const std::string& path) { files += stamp_of(path); });
  return mirror_ ? fmt::format("{}.{}.{}", files, mirror_->version(), time_of_day() / minute) : std::to_string(files);
}

Result<std::shared_ptr<const CommandInput>> FollowedInput::latest() {
  if (std::string now = version(); now != version_) {
    Needs needs;
    if (mirror_) {
      needs.read_cluster = [this](api::Pool& pool, api::Input& input) { return mirror_->read(pool, input); };
    }
    const auto read = CommandInput::read(options_, needs);
    BERTH_TRY(read);
    input_ = *read;
    version_ = std::move(now);
  }
  return input_;
}

}  // namespace berth::cli
