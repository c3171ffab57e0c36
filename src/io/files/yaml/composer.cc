#include "io/files/yaml/composer.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "io/files/yaml/scalar.h"

namespace berth::yaml {
namespace {

using Type = api::Document::Type;

/// Aliases may add this many values to a stream, and ten more for each that is written out.
constexpr std::uint64_t alias_allowance = 5'000'000;

}  // namespace

Result<> Composer::take(const Event& event) {
  line_ = event.line;
  switch (event.kind) {
    case Event::Kind::scalar:
      return scalar(event);
    case Event::Kind::alias:
      return alias(event.text);
    case Event::Kind::sequence_start:
      return open(Type::array, event.anchor);
    case Event::Kind::mapping_start:
      return open(Type::object, event.anchor);
    case Event::Kind::collection_end:
      return close();
    case Event::Kind::document_end:
      break;
  }
  return end_document();
}

std::unexpected<Error> Composer::refuse(std::string_view cause) const {
  return fail("{}:{}: {}", source_, line_, cause);
}

void Composer::take_key(std::string_view text, bool merges) {
  key_ = text;
  key_line_ = line_;
  open_.back().has_key = true;
  open_.back().merges = merges;
}

/// A value is put on the line of its key, which is where a person looks for it.
api::Document::Index Composer::add(Type type, std::string_view text) {
  return document_.add(type, key(), text, has_key() ? key_line_ : line_);
}

Result<> Composer::scalar(const Event& event) {
  std::optional<TypedScalar> typed = event.is_plain ? resolve_plain_scalar(event.text) : std::nullopt;
  if (open_.size() == 1 && expects_key()) {
    is_compose_ = header_.kind.empty() && header_.api_version.empty() &&
                  (is_compose_ || event.text == "services" || event.text.starts_with("x-"));
  }
  if (is_compose_ && typed && typed->type == Type::boolean && !equal_but_for_case(typed->text, event.text)) {
    typed.reset();
  }
  const Type type = typed ? typed->type : Type::string;
  const std::string_view text = typed ? typed->text : event.text;
  ++written_;
  if (!event.anchor.empty()) {
    (anchors_[std::string(event.anchor)] = {}).add(type, {}, text, line_);
  }
  if (expects_key()) {
    take_key(text, event.is_plain && text == "<<");
    return {};
  }
  return finish(add(type, text));
}

Result<> Composer::alias(std::string_view name) {
  const Document* anchored = find_in(anchors_, name);
  if (anchored == nullptr) {
    return refuse(
        fmt::format("the alias *{:.64} has no anchor before it; if it is meant as text, put it in quotes", name));
  }
  BERTH_TRY(count_copy(*anchored));
  if (expects_key()) {
    take_key(anchored->text(0), false);
    return anchored->size() == 1 ? Result<>() : refuse("a key must be text");
  }
  return finish(document_.copy(*anchored, 0, key()));
}

Result<> Composer::count_copy(const Document& copied) {
  constexpr std::size_t bytes_per_value = 32;
  copied_ += copied.size() + (copied.text_size() / bytes_per_value);
  if (copied_ > alias_allowance + (10 * written_)) {
    return refuse(fmt::format("aliases expand to more than {} values, which is the limit", alias_allowance));
  }
  return {};
}

Result<> Composer::open(Type type, std::string_view anchor) {
  if (expects_key()) {
    return refuse("a key must be text; if this is a Helm template, render it first with helm template");
  }
  if (open_.size() >= api::limits::nesting) {
    return refuse(fmt::format("nested more than {} levels deep, which is the limit", api::limits::nesting));
  }
  ++written_;
  open_.push_back({.value = add(type, {}), .anchor = std::string(anchor), .is_mapping = type == Type::object});
  return {};
}

Result<> Composer::close() {
  const Container closed = std::move(open_.back());
  open_.pop_back();
  document_.close(closed.value);
  if (!closed.anchor.empty()) {
    Document& anchored = anchors_[closed.anchor] = {};
    anchored.copy(document_, closed.value, {});
    BERTH_TRY(count_copy(anchored));
  }
  return finish(closed.value);
}

/// Called when `value`, the last in the document, is complete.
Result<> Composer::finish(Document::Index value) {
  if (document_.size() > api::limits::object_values || document_.text_size() > api::limits::object_bytes) {
    return refuse(fmt::format("an object holds more than {} values or {} MiB, aliases expanded, which is the limit",
                              api::limits::object_values, api::limits::object_bytes >> 20U));
  }
  if (open_.empty()) {
    return {};
  }
  const bool had_key = std::exchange(open_.back().has_key, false);
  if (had_key && open_.back().merges) {
    return merge(value);
  }
  if (open_.size() == 1 && (document_.key(value) == "kind" || document_.key(value) == "apiVersion")) {
    (document_.key(value) == "kind" ? header_.kind : header_.api_version) = document_.text(value);
  }
  if (open_.size() == 2 && !had_key && document_.key(open_.back().value) == "items" &&
      header_.explains(document_, value)) {
    BERTH_TRY(sink_(document_, value, header_));
    document_.truncate(value);
  }
  return {};
}

/// Replaces `<<: mapping` with the mapping's members. Of two members with one key the later stands, so the
/// mappings of a list go in backwards.
Result<> Composer::merge(Document::Index value) {
  Document merged;
  merged.copy(document_, value, {});
  document_.truncate(value);
  std::vector<Document::Index> mappings;
  for (Document::Index item = merged.type(0) == Type::array ? 1 : 0; item < merged.size(); item = merged.end(item)) {
    mappings.push_back(item);
  }
  std::ranges::reverse(mappings);
  std::set<std::string, std::less<>> own;  // In Compose, a mapping's own keys stand wherever they are.
  for (Document::Index member = open_.back().value + 1; is_compose_ && member < value; member = document_.end(member)) {
    own.emplace(document_.key(member));
  }
  for (const Document::Index mapping : mappings) {
    if (merged.type(mapping) != Type::object) {
      return refuse("<< takes a mapping or a list of mappings");
    }
    for (Document::Index member = mapping + 1; member < merged.end(mapping); member = merged.end(member)) {
      if (!own.contains(merged.key(member))) {
        document_.copy(merged, member, merged.key(member));
      }
    }
  }
  return {};
}

Result<> Composer::end_document() {
  if (document_.type(0) != Type::null) {
    BERTH_TRY(sink_(document_, 0, {}));
  }
  document_.truncate(0);
  anchors_.clear();
  header_ = {};
  is_compose_ = false;
  return {};
}

}  // namespace berth::yaml
