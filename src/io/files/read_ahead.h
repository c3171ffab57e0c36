#pragma once

#include "io/files/documents.h"

namespace berth {

/// Has `read` parse on a thread of its own, a little ahead of `sink`, which runs on this one. The sink gets the same
/// documents in the same order, and the outcome is the same. `read` must not wait for its input.
Result<> read_ahead(const std::function<Result<>(const DocumentSink&)>& read, const DocumentSink& sink);

}  // namespace berth
