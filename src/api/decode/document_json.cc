#include "api/decode/document_json.h"

#include <nlohmann/json.hpp>

namespace berth::api {

nlohmann::ordered_json to_json(const Document& document, Document::Index value, const std::vector<bool>* kept) {
  using Json = nlohmann::ordered_json;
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
    if (kept == nullptr || (*kept)[child]) {
      (is_list ? part.emplace_back() : part[std::string(document.key(child))]) = to_json(document, child, kept);
    }
  }
  return part;
}

}  // namespace berth::api
