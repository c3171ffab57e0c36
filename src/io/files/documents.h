#pragma once

#include <functional>
#include <string>

#include "api/decode/document.h"
#include "base/error.h"
#include "io/files/byte_stream.h"

namespace berth {

/// What a list has said about itself before its items.
struct ListHeader {
  std::string kind;
  std::string api_version;

  /// Whether an item can be understood without the rest of its list. kubectl writes `kind: List` after the items.
  [[nodiscard]] bool explains(const api::Document& document, api::Document::Index item) const;
};

/// Takes a document, or an item of one. Either is valid only during the call.
using DocumentSink = std::function<Result<>(const api::Document&, api::Document::Index, const ListHeader&)>;

/// Reads a stream of YAML or JSON documents, and passes over the empty ones. The members of a document's `items`
/// are handed over one by one and left out of it, so that a dump of any size takes the memory of one object.
Result<> read_documents(ByteStream& stream, const DocumentSink& sink);

/// A file that holds exactly one document.
Result<api::Document> read_document(const std::string& path);
Result<api::Document> read_document(ByteStream& stream);

}  // namespace berth
