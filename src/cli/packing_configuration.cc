#include "cli/packing_configuration.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/decode/document_json.h"
#include "api/decode/json_parser.h"
#include "io/files/yaml/writer.h"

namespace berth::cli {

std::optional<PackingConfiguration> with_packing(const Configuration& configuration) {
  using Json = nlohmann::json;
  Json file = configuration.source
                  ? Json(api::to_json(*configuration.source, 0))
                  : Json{{"apiVersion", "kubescheduler.config.k8s.io/v1"}, {"kind", "KubeSchedulerConfiguration"}};
  if (file["profiles"].empty()) {
    file["profiles"] = Json::array({{{"schedulerName", api::default_scheduler}}});
  }
  for (Json& profile : file["profiles"]) {
    Json& all = profile["pluginConfig"];
    const auto own = std::find_if(all.begin(), all.end(),
                                  [](const Json& one) { return one.value("name", "") == "NodeResourcesFit"; });
    Json& strategy =
        (own != all.end() ? *own : all.emplace_back(Json{{"name", "NodeResourcesFit"}}))["args"]["scoringStrategy"];
    strategy["type"] = "MostAllocated";
    strategy.erase("requestedToCapacityRatio");
  }
  api::Document document;
  if (!api::JsonParser().parse(file.dump(), 1, document)) {
    return std::nullopt;
  }
  Result<Configuration> packing = configure(std::move(document), configuration.source_name);
  if (!packing) {
    return std::nullopt;
  }
  packing->features = configuration.features;
  file.erase("extenders");  // They may hold a key.
  return PackingConfiguration{.configuration = std::move(*packing), .text = to_yaml(file)};
}

}  // namespace berth::cli
