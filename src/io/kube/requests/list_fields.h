#pragma once

#include "io/kube/lister.h"

namespace berth {

/// For a caller that needs fields which the decoders leave out.
inline Result<> list_fields(ApiClient& client, const api::Kind& kind, const ListFilter& filter,
                            const std::function<void(const api::Field&)>& each) {
  api::Pool pool;
  Decoder decoder{.pool = pool};
  return list_now(client, decoder, kind, filter, [&](api::Document::Index item) {
    api::DecodeContext reading{.document = decoder.document, .root = item};
    each(reading.object());
  });
}

/// The same for a core kind.
inline Result<> list_fields(ApiClient& client, std::string_view kind, const ListFilter& filter,
                            const std::function<void(const api::Field&)>& each) {
  return list_fields(client, *api::core_kinds().find(kind), filter, each);
}

/// Selects one object, so that the right to list is enough to read it.
inline ListFilter only_named(const std::string& namespace_name, const std::string& name) {
  return {.fields = fmt::format("metadata.namespace={},metadata.name={}", namespace_name, name)};
}

}  // namespace berth
