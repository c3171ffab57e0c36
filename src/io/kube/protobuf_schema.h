#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// The fields of the messages that berth reads in protobuf. scripts/protobuf_schema.py has them from the API server.
namespace berth::protobuf {

struct Message;

struct Member {
  enum class Type : std::uint8_t { unknown, skipped, string, boolean, integer, time, quantity, int_or_string, message };
  /// Protobuf has an empty string, a false or a zero for a `plain` one that is not set, where JSON has nothing.
  enum class Form : std::uint8_t { plain, optional, list, map };

  std::string name;  ///< In JSON. Empty for a message whose members stand in its holder.
  Type type = Type::unknown;
  Form form = Form::plain;
  const Message* message = nullptr;
};

struct Message {
  std::vector<Member> by_number;
};

/// Null if there is none of that name.
const Message* find_message(std::string_view name);

}  // namespace berth::protobuf
