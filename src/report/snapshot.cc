#include "report/snapshot.h"

#include <nlohmann/json.hpp>

#include "advice/lint/object_index.h"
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

void Snapshot::observe(const api::ObservedObject& observed) {
  std::vector<bool> visited(observed.document.end(observed.root));
  api::DecodeContext reading{.document = observed.document, .root = observed.root, .visited = &visited};
  const api::Field object = reading.object();
  api::Meta meta = api::decode_meta(object, observed.kind, "", pool_);
  if (observed.object != nullptr) {
    observed.kind.decode_body(object, std::move(meta), pool_);
  } else {
    api::decode_autoscaler(object, observed.kind, std::move(meta));
  }
  object["metadata"]["annotations"][lint::ignore_annotation];

  Json item{{"apiVersion", observed.kind.api_version}, {"kind", observed.kind.name}};
  item.update(visited_part(observed.document, observed.root, visited));
  Json& metadata = item["metadata"];
  metadata["name"] = observed.meta.name;
  if (observed.kind.namespaced) {
    metadata["namespace"] = observed.meta.namespace_name;
  }
  if (observed.meta.uid.empty()) {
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
