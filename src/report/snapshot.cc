#include "report/snapshot.h"

#include <nlohmann/json.hpp>

#include "advice/lint/inventory.h"
#include "api/autoscaler.h"
#include "report/not_judged_report.h"

namespace berth::report {
namespace {

using api::Document;

Json visited_part(const Document& document, Document::Index value, const std::vector<bool>& visited) {
  const std::string_view text = document.text(value);
  switch (document.type(value)) {
    case Document::Type::null:
      return {};
    case Document::Type::boolean:
      return text == "true";
    case Document::Type::number:
      return Json::accept(text) ? Json::parse(text) : Json(text);
    case Document::Type::string:
      return text;
    default:
      break;
  }
  const bool is_list = document.type(value) == Document::Type::array;
  Json part = is_list ? Json::array() : Json::object();
  for (Document::Index child = value + 1; child < document.end(value); child = document.end(child)) {
    if (visited[child]) {
      (is_list ? part.emplace_back() : part[std::string(document.key(child))]) = visited_part(document, child, visited);
    }
  }
  return part;
}

}  // namespace

void Snapshot::observe(const api::Sighting& sighting) {
  std::vector<bool> visited(sighting.document.end(sighting.root));
  api::Reading reading{.document = sighting.document, .root = sighting.root, .visited = &visited};
  const api::Field object = reading.object();
  api::Meta meta = api::decode_meta(object, sighting.kind, "", pool_);
  if (sighting.object != nullptr) {
    sighting.kind.decode_body(object, std::move(meta), pool_);
  } else {
    api::decode_autoscaler(object, sighting.kind, std::move(meta));
  }
  object["metadata"]["annotations"][lint::ignore_annotation];

  Json item{{"apiVersion", sighting.kind.api_version}, {"kind", sighting.kind.name}};
  item.update(visited_part(sighting.document, sighting.root, visited));
  Json& metadata = item["metadata"];
  metadata["name"] = sighting.meta.name;
  if (sighting.kind.namespaced) {
    metadata["namespace"] = sighting.meta.namespace_name;
  }
  if (sighting.meta.uid.empty()) {
    metadata.erase("uid");
  }
  if (metadata["annotations"].empty()) {
    metadata.erase("annotations");
  }
  items_ += items_.empty() ? "\n" : ",\n";
  items_ += compact(item);
}

void Snapshot::write(std::ostream& out, std::span<const api::NotJudged> not_judged) const {
  out << R"({"apiVersion":"v1","kind":"List","items":[)" << items_ << "\n]";
  out << (not_judged.empty() ? "" : R"(,"notJudged":)" + compact(describe(not_judged))) << "}\n";
}

}  // namespace berth::report
