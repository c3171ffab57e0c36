#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "api/decode/json_parser.h"
#include "api/decode/kinds.h"
#include "io/kube/api_client.h"

namespace berth {

/// An object as the API server has it, or had it last.
struct StoredObject {
  api::Object object;
  const api::Kind* kind = nullptr;  ///< Set where there is a `problem`.
  bool exists = true;
  /// Set where part of it could not be understood. The rest is filled in.
  std::optional<api::FieldError> problem;
  std::string proposal;  ///< A pod's annotation of that name. It is between peers, and no part of the pod's needs.

  /// Logs the problem, if there is one, and makes the object safe to go on with.
  void make_safe();
};

/// Decodes what the API server sends. Belongs to the I/O thread.
struct Decoder {
  api::Pool& pool;
  api::JsonParser parser;
  api::Document document;
  /// The kinds to ask for in protobuf. One leaves when the server sends a field of it that berth does not know.
  std::set<std::string_view> in_protobuf{"Node", "Pod"};

  StoredObject decode(const api::Kind& kind, api::Document::Index value);
  /// For a request that lists or watches the kind.
  [[nodiscard]] std::vector<std::string> headers_for(const api::Kind& kind) const;
  void give_up_protobuf(std::string_view kind);
};

/// A refusal that is in protobuf, as it would be in JSON.
HttpResponse in_json(HttpResponse refusal);

/// Selectors, as the API server takes them.
struct ListFilter {
  std::string fields;
  std::string labels;
  bool with_failed_pods = false;  ///< Otherwise a watch shows a pod that fails as deleted, and does not say why.
};

/// The path and the start of the query for the objects of a kind that matter to scheduling.
std::string collection_url(const api::Kind& kind, const ListFilter& filter = {});

/// The API server refuses a list before it looks whether the kind exists, but anyone may ask it what it serves.
HttpRequest discovery_request(const api::Kind& kind);
/// Whether the answer to that shows that the cluster does not have the kind.
bool is_not_served(const api::Kind& kind, const HttpResponse& discovery);

/// The resourceVersion of a complete list, or the response that ended it early.
using ListOutcome = std::expected<std::string, HttpResponse>;

/// Reads all objects of a kind at one consistent moment, a page at a time. `each` is given its place in the decoder's
/// document.
void list_all(ApiClient& client, Decoder& decoder, const api::Kind& kind,
              std::function<void(api::Document::Index)> each, std::function<void(ListOutcome)> done,
              const ListFilter& filter = {});

/// The same, running the client's loop until it is over.
Result<> list_now(ApiClient& client, Decoder& decoder, const api::Kind& kind, const ListFilter& filter,
                  std::function<void(api::Document::Index)> each);

}  // namespace berth
