#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/decode/document.h"

/// Kubernetes' protobuf, which the API server writes several times as fast as JSON. It is read into the Document that
/// the JSON would give, so that the same decoders serve both.
///
/// Reading fails on a field whose number is unknown, since only JSON can tell what that is.
namespace berth::protobuf {

inline constexpr std::string_view accept_header = "Accept: application/vnd.kubernetes.protobuf, application/json";

/// Whether a response's body is in protobuf.
[[nodiscard]] bool is_envelope(std::string_view body);

/// Replaces the content of `out` with the list, the object or the Status in such a body. Says whether it could.
[[nodiscard]] bool read(std::string_view body, api::Document& out);
/// The `metadata.continue` of a list, for much less than reading it takes.
[[nodiscard]] std::string peek_continue(std::string_view body);

/// A watch sends each event after its length, in this many bytes.
inline constexpr std::size_t frame_header = 4;
/// Of the event, without its header. Nothing if that is not all there.
[[nodiscard]] std::optional<std::size_t> frame_length(std::string_view bytes);
/// Replaces the content of `out` with an event's `type` and `object`.
[[nodiscard]] bool read_event(std::string_view event, api::Document& out);

}  // namespace berth::protobuf
