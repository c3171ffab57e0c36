#pragma once

#include <map>
#include <vector>

#include "api/autoscaler.h"
#include "api/manifest.h"

namespace berth::cli {

/// Gathers an input's autoscalers as its observer. Of two with one name, the last stands.
class AutoscalerList {
 public:
  void operator()(const api::Sighting& sighting) {
    if (sighting.object != nullptr) {
      return;
    }
    api::Reading reading{.document = sighting.document, .root = sighting.root};
    found_[{sighting.kind.name, sighting.meta.key()}] =
        api::decode_autoscaler(reading.object(), sighting.kind, sighting.meta);
    if (reading.error && status_) {
      status_ = fail("{}", api::locate(sighting.origin, sighting.kind.name, sighting.meta.name, *reading.error));
    }
  }

  [[nodiscard]] Result<std::vector<api::Autoscaler>> all() const {
    BERTH_TRY(status_);
    std::vector<api::Autoscaler> list;
    list.reserve(found_.size());
    for (const auto& [name, scaler] : found_) {
      list.push_back(scaler);
    }
    return list;
  }

 private:
  std::map<std::pair<std::string_view, std::string>, api::Autoscaler> found_;
  Result<> status_;
};

}  // namespace berth::cli
