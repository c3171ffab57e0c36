#include "fuzz/targets.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>

#include "api/quantity.h"
#include "api/selector.h"
#include "expr/syntax.h"
#include "io/files/loader.h"
#include "io/files/yaml/reader.h"
#include "io/kube/protobuf_reader.h"
#include "plugins/registry.h"

namespace berth::fuzz {
namespace {

void check(const expr::Node& node, std::size_t begin, std::size_t end, std::size_t depth) {
  invariant(depth <= expr::deepest, "a tree is no deeper than the limit");
  invariant(begin <= node.begin && node.begin < node.end && node.end <= end, "a node lies within its parent");
  invariant(std::isfinite(node.number), "a number is finite");
  std::size_t from = node.begin;
  for (const expr::Node& operand : node.operands) {
    check(operand, from, node.end, depth + 1);
    from = operand.end;
  }
}

/// Every value that the reader hands over, or else its error.
Result<std::string> transcript(decltype(read_yaml) read, std::string_view text) {
  ByteStream stream = ByteStream::of_text("text", text);
  std::string values;
  BERTH_TRY(read(stream, 1, [&](const api::Document& document, api::Document::Index root, const ListHeader& list) {
    for (api::Document::Index value = root; value < document.end(root); ++value) {
      values += fmt::format("{} {} {} {} [{}] [{}]\n", list.kind, document.line(value), document.end(value),
                            std::to_underlying(document.type(value)), document.key(value), document.text(value));
    }
    return Result<>();
  }));
  return values;
}

}  // namespace

bool quantity(std::string_view text) {
  const Result<api::Quantity> read = api::Quantity::parse(text);
  if (!read) {
    return false;
  }
  invariant(read->exact_millis() >= 0, "a quantity is not negative");
  for (const bool binary : {false, true}) {
    const Result<api::Quantity> again = api::Quantity::parse(read->to_string(binary));
    invariant(again && *again == *read, "a quantity reads back as it was written");
  }
  return true;
}

bool selector(std::string_view text) {
  const Result<api::Selector> read = api::parse_selector(text);
  if (!read) {
    return false;
  }
  const Result<api::Selector> again = api::parse_selector(read->to_string());
  invariant(again && *again == *read, "a selector reads back as it was written");
  return true;
}

bool expression(std::string_view text) {
  const auto tree = expr::parse(text);
  if (tree) {
    check(*tree, 0, text.size(), 1);
  } else {
    invariant(tree.error().offset <= text.size() && tree.error().locate(text).contains("column "),
              "a flaw has its place");
  }
  return tree.has_value();
}

bool yaml(std::string_view text) {
  const int file = memfd_create("manifests", 0);
  invariant(write(file, text.data(), text.size()) == std::ssize(text), "there is memory for the file");
  const std::string path = fmt::format("/proc/self/fd/{}", file);
  api::Pool pool;
  api::Input input;
  const Result<> loaded =
      Loader(plugins::registry().kinds(), "default", pool, input).load(path, Loader::Treatment::by_uid);
  close(file);
  invariant(loaded || loaded.error().message.contains(path), "an error names the file");
  return loaded.has_value();
}

bool yaml_blocks(std::string_view text) {
  const Result<std::string> ours = transcript(read_yaml, text);
  const Result<std::string> theirs = transcript(read_yaml_with_libyaml_alone, text);
  invariant(ours.has_value() == theirs.has_value(), "both accept the text, or neither");
  if (ours) {
    invariant(*ours == *theirs, "the values and their lines are the same");
    return true;
  }
  // libyaml looks ahead. So of two faults it may report the later, if that is in the encoding or the first is no
  // matter of syntax.
  const auto line = [](const Error& error) { return std::stoul(error.message.substr(error.message.find(':') + 1)); };
  const auto is_of_syntax = [](const Error& error) { return error.message.contains(": invalid YAML: "); };
  const bool is_earlier =
      theirs.error().message.contains("UTF-8 text") ||
      (is_of_syntax(theirs.error()) && !is_of_syntax(ours.error()) && line(ours.error()) <= line(theirs.error()));
  invariant(is_earlier || ours.error().message == theirs.error().message,
            fmt::format("{} is {}", ours.error().message, theirs.error().message));
  return false;
}

bool protobuf_list(std::string_view message) {
  using namespace std::string_literals;
  api::Document document;
  std::ignore = protobuf::read_event(message, document);
  message = message.substr(0, (1U << 14U) - 1);
  const std::string body = "k8s\0\n\r\n\2v1\x12\7PodList\x12"s + static_cast<char>(0x80U | message.size()) +
                           static_cast<char>(message.size() >> 7U) + std::string(message);
  const std::string position = protobuf::peek_continue(body);
  if (!protobuf::read(body, document)) {
    return false;
  }
  invariant(document.end(0) == document.size(), "the list is the whole document");
  api::DecodeContext reading{.document = document};
  invariant(reading.object()["metadata"]["continue"].text() == position, "peeking gives what reading does");
  api::Pool pool;
  for (const api::Field item : reading.object()["items"].items()) {
    api::decode(item, *api::core_kinds().find("Pod"), "", pool);
  }
  return true;
}

}  // namespace berth::fuzz
