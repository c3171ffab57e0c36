#include "io/files/documents.h"

#include "api/decode/field.h"
#include "io/files/json_reader.h"
#include "io/files/not_manifests.h"
#include "io/files/read_ahead.h"
#include "io/files/yaml/reader.h"

namespace berth {

bool ListHeader::explains(const api::Document& document, api::Document::Index item) const {
  api::DecodeContext reading{.document = document, .root = item};
  return kind.empty() ? static_cast<bool>(reading.object()["kind"]) : kind.ends_with("List");
}

Result<> read_documents(ByteStream& stream, const DocumentSink& sink) {
  constexpr std::size_t glance = 4096;
  if (const std::string cause = diagnose_start(stream.peek(glance).substr(0, glance)); !cause.empty()) {
    return fail("{}: {}", stream.name(), cause);
  }
  const auto read = [&](const DocumentSink& into) {
    // libyaml is ten times slower on JSON and rejects some of it, so JSON at the head of a stream is read as such.
    std::uint32_t line = 1;
    Result<> result = read_json(stream, line, into);
    if (result) {
      result = read_yaml(stream, line, into);
    }
    return stream.status() ? result : stream.status();
  };
  constexpr std::uint64_t worth_a_thread = std::uint64_t{1} << 20U;
  return stream.size() >= worth_a_thread ? read_ahead(read, sink) : read(sink);
}

Result<api::Document> read_document(const std::string& path) {
  auto stream = ByteStream::open(path);
  BERTH_TRY(stream);
  return read_document(*stream);
}

Result<api::Document> read_document(ByteStream& stream) {
  api::Document only;
  BERTH_TRY(read_documents(
      stream, [&](const api::Document& document, api::Document::Index root, const ListHeader&) -> Result<> {
        if (only.size() > 0) {
          return fail(
              "{}:{}: expected one document, and here is a second; manifests go with -f, in any command but convert",
              stream.name(), document.line(root));
        }
        only.copy(document, root, {});
        return {};
      }));
  if (only.size() == 0) {
    return fail("{}: the file is empty", stream.name());
  }
  return only;
}

}  // namespace berth
