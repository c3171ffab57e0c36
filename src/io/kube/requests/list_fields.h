#pragma once

#include "io/kube/lister.h"

namespace berth {

/// Lists objects of a core kind, for a caller that needs fields which the decoders leave out.
inline Result<> list_fields(ApiClient& client, std::string_view kind, const ListFilter& filter,
                            const std::function<void(const api::Field&)>& each) {
  api::Pool pool;
  Decoder decoder{.pool = pool};
  return list_now(client, decoder, *api::core_kinds().find(kind), filter, [&](api::Document::Index item) {
    api::DecodeContext reading{.document = decoder.document, .root = item};
    each(reading.object());
  });
}

/// Selects one object, so that the right to list is enough to read it.
inline ListFilter only_named(const std::string& namespace_name, const std::string& name) {
  return {.fields = fmt::format("metadata.namespace={},metadata.name={}", namespace_name, name)};
}

}  // namespace berth
