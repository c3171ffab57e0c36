#pragma once

#include <map>
#include <vector>

#include "api/autoscaler.h"
#include "api/manifest.h"

namespace berth::cli {

/// Gathers an input's autoscalers as its observer. Of two with one name, the last stands.
class AutoscalerList {
 public:
  void operator()(const api::ObservedObject& observed) {
    if (observed.object != nullptr) {
      return;
    }
    api::DecodeContext reading{.document = observed.document, .root = observed.root};
    found_[{observed.kind.name, observed.meta.key()}] =
        api::decode_autoscaler(reading.object(), observed.kind, observed.meta);
    if (reading.error && status_) {
      status_ = fail("{}", api::locate(observed.origin, observed.kind.name, observed.meta.name, *reading.error));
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
