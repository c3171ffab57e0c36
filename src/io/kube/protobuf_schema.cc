#include "io/kube/protobuf_schema.h"

#include <map>

#include <generated/protobuf_schema.h>
#include "api/decode/answer.h"
#include "base/string_map.h"
#include "base/text.h"

namespace berth::protobuf {
namespace {

using Messages = std::map<std::string, Message, std::less<>>;

Member member_of(std::string name, std::string_view type, Messages& messages) {
  using enum Member::Type;
  Member member{.name = std::move(name)};
  for (const auto& [prefix, form] : api::Choices<Member::Form>{
           {"?", Member::Form::optional}, {"[]", Member::Form::list}, {"{}", Member::Form::map}}) {
    if (type.starts_with(prefix)) {
      type.remove_prefix(prefix.size());
      member.form = form;
    }
  }
  static const std::map<std::string_view, Member::Type> scalars{{"skipped", skipped},
                                                                {"string", string},
                                                                {"bool", boolean},
                                                                {"int", integer},
                                                                {"Time", time},
                                                                {"Quantity", quantity},
                                                                {"IntOrString", int_or_string}};
  const Member::Type* scalar = find_in(scalars, type);
  member.type = scalar != nullptr ? *scalar : message;
  member.message = scalar != nullptr ? nullptr : &messages[std::string(type)];
  return member;
}

Messages read_schema() {
  Messages messages;
  Answer schema(generated::protobuf_schema);
  for (const api::Field message : schema.root().members()) {
    std::vector<Member>& members = messages[std::string(message.key())].by_number;
    for (const api::Field field : message.members()) {
      const auto number = static_cast<std::size_t>(parse_integer(field.key()).value_or(0));
      const std::vector<std::string> name_and_type = field.strings();
      members.resize(std::max(members.size(), number + 1));
      members[number] = member_of(name_and_type.at(0), name_and_type.at(1), messages);
    }
  }
  return messages;
}

}  // namespace

const Message* find_message(std::string_view name) {
  static const Messages messages = read_schema();
  return find_in(messages, name);
}

}  // namespace berth::protobuf
