#include "io/kube/protobuf_reader.h"

#include <absl/time/civil_time.h>
#include <fmt/compile.h>
#include <google/protobuf/io/coded_stream.h>

#include "api/meta.h"
#include "io/kube/protobuf_schema.h"

namespace berth::protobuf {
namespace {

using api::Document;
constexpr std::string_view magic{"k8s\0", 4};

/// One field as it is sent. Kubernetes has only numbers and runs of bytes.
struct WireField {
  std::uint32_t number = 0;
  bool is_bytes = false;
  std::uint64_t value = 0;
  std::string_view bytes;
};

/// Calls `visit` with each field of a message, until it returns false. Says whether all were sound, and taken.
template <typename Visit>
bool all_fields(std::string_view message, const Visit& visit) {
  constexpr std::uint32_t varint = 0;
  constexpr std::uint32_t length_delimited = 2;
  const auto size = static_cast<int>(message.size());
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(message.data()), size);
  while (stream.CurrentPosition() < size) {
    const std::uint32_t tag = stream.ReadTag();
    WireField field{.number = tag >> 3U, .is_bytes = (tag & 7U) == length_delimited};
    if (field.number == 0 || (!field.is_bytes && (tag & 7U) != varint) || !stream.ReadVarint64(&field.value)) {
      return false;
    }
    if (field.is_bytes) {
      field.bytes = message.substr(static_cast<std::size_t>(stream.CurrentPosition()), field.value);
      stream.Skip(static_cast<int>(field.bytes.size()));
    }
    if ((field.is_bytes && field.bytes.size() != field.value) || !visit(field)) {
      return false;
    }
  }
  return true;
}

/// The fields 1 to 3 of a small message, by number. Those that it lacks have the number zero.
std::optional<std::array<WireField, 4>> first_fields(std::string_view message) {
  std::array<WireField, 4> fields;
  const bool is_sound = all_fields(message, [&](const WireField& field) {
    fields.at(field.number < fields.size() ? field.number : 0) = field;
    return true;
  });
  return is_sound ? std::optional(fields) : std::nullopt;
}

class Transcriber {
 public:
  explicit Transcriber(Document& out) : out_(out) {}

  bool envelope(std::string_view body, std::string_view key) {
    const auto outer = is_envelope(body) ? first_fields(body.substr(magic.size())) : std::nullopt;
    const auto type = outer ? first_fields((*outer)[1].bytes) : std::nullopt;
    const Message* message = type && (*type)[1].bytes == "v1" ? find_message((*type)[2].bytes) : nullptr;
    return outer && message != nullptr && (*outer)[3].bytes.empty() && object((*outer)[2].bytes, *message, key);
  }

 private:
  bool object(std::string_view bytes, const Message& message, std::string_view key) {
    const Document::Index added = out_.add(Document::Type::object, key, {}, 1);
    const bool is_read = members(bytes, message);
    out_.close(added);
    return is_read;
  }

  // Kubernetes writes fields in the order of their numbers, so the items of a list come together.
  bool members(std::string_view bytes, const Message& message) {
    std::uint32_t last = 0;
    Document::Index holder = 0;
    return all_fields(bytes, [&](const WireField& field) {
      if (field.number >= message.by_number.size() || field.number < last ||
          out_.size() >= api::limits::object_values) {
        return false;
      }
      const Member& member = message.by_number[field.number];
      const bool is_first = std::exchange(last, field.number) != field.number;
      if (member.form == Member::Form::plain || member.form == Member::Form::optional) {
        return member.type == Member::Type::skipped || (is_first && value(field, member, member.name));
      }
      const bool is_list = member.form == Member::Form::list;
      holder =
          is_first ? out_.add(is_list ? Document::Type::array : Document::Type::object, member.name, {}, 1) : holder;
      const bool is_read = is_list ? value(field, member, {}) : entry(field, member);
      out_.close(holder);
      return is_read;
    });
  }

  bool entry(const WireField& field, const Member& member) {
    const auto parts = first_fields(field.bytes);
    return parts && (*parts)[1].is_bytes && value((*parts)[2], member, (*parts)[1].bytes);
  }

  bool value(const WireField& field, const Member& member, std::string_view key) {
    using enum Member::Type;
    if (member.type == unknown || field.is_bytes == (member.type == boolean || member.type == integer)) {
      return false;
    }
    if (member.type == message) {
      return member.name.empty() ? members(field.bytes, *member.message) : object(field.bytes, *member.message, key);
    }
    if (member.form == Member::Form::plain && field.value == 0) {
      return true;
    }
    if (member.type == string) {
      out_.add(Document::Type::string, key, field.bytes, 1);
    } else if (member.type == boolean) {
      out_.add(Document::Type::boolean, key, field.value != 0 ? "true" : "false", 1);
    } else if (member.type == integer) {
      number(field, key);
    } else {
      const auto parts = first_fields(field.bytes);
      return parts && (*parts)[0].number == 0 && wrapped(*parts, member.type, key);
    }
    return true;
  }

  /// The messages that are one string or number in JSON.
  bool wrapped(const std::array<WireField, 4>& parts, Member::Type type, std::string_view key) {
    if (type == Member::Type::time) {
      return time_of(static_cast<std::int64_t>(parts[1].value), key);
    }
    if (type == Member::Type::int_or_string && parts[1].value == 0) {
      number(parts[2], key);
    } else {
      out_.add(Document::Type::string, key, parts[type == Member::Type::quantity ? 1 : 3].bytes, 1);
    }
    return true;
  }

  void number(const WireField& field, std::string_view key) {
    const fmt::format_int digits(static_cast<std::int64_t>(field.value));
    out_.add(Document::Type::number, key, {digits.data(), digits.size()}, 1);
  }

  bool time_of(std::int64_t seconds, std::string_view key) {
    if (seconds < 0 || seconds > api::last_time) {
      return false;
    }
    const absl::CivilSecond at = absl::CivilSecond(1970) + seconds;
    fmt::memory_buffer text;
    fmt::format_to(std::back_inserter(text), FMT_COMPILE("{}-{:02}-{:02}T{:02}:{:02}:{:02}Z"), at.year(), at.month(),
                   at.day(), at.hour(), at.minute(), at.second());
    out_.add(Document::Type::string, key, {text.data(), text.size()}, 1);
    return true;
  }

  Document& out_;
};

}  // namespace

bool is_envelope(std::string_view body) { return body.starts_with(magic); }

bool read(std::string_view body, Document& out) {
  out.truncate(0);
  return Transcriber(out).envelope(body, {});
}

std::string peek_continue(std::string_view body) {
  std::string_view bytes = body.substr(magic.size());
  for (const std::size_t number : {2U, 1U, 3U}) {  // The list in the envelope, its metadata, and the token.
    const auto fields = first_fields(bytes);
    bytes = fields ? fields->at(number).bytes : "";
  }
  return std::string(bytes);
}

std::optional<std::size_t> frame_length(std::string_view bytes) {
  std::size_t length = 0;
  for (const char byte : bytes.substr(0, frame_header)) {
    length = (length << 8U) | static_cast<unsigned char>(byte);
  }
  return bytes.size() >= frame_header ? std::optional(length) : std::nullopt;
}

bool read_event(std::string_view event, Document& out) {
  const auto fields = first_fields(event);
  const auto object = fields ? first_fields((*fields)[2].bytes) : std::nullopt;
  if (!fields || !object) {
    return false;
  }
  out.truncate(0);
  out.add(Document::Type::object, {}, {}, 1);
  out.add(Document::Type::string, "type", (*fields)[1].bytes, 1);
  const bool is_read = Transcriber(out).envelope((*object)[1].bytes, "object");
  out.close(0);
  return is_read;
}

}  // namespace berth::protobuf
