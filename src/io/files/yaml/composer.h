#pragma once

#include <string>
#include <vector>

#include "base/string_map.h"
#include "io/files/documents.h"
#include "io/files/yaml/event.h"

namespace berth::yaml {

/// Builds Documents from events, resolving scalars, aliases and merge keys as kubectl does.
class Composer {
 public:
  Composer(std::string_view source, const DocumentSink& sink) : source_(source), sink_(sink) {}

  Result<> take(const Event& event);

 private:
  using Document = api::Document;

  struct Container {
    Document::Index value;
    std::string anchor;
    bool is_mapping = false;
    bool has_key = false;  ///< Once a key has been read, and until its value has.
    bool merges = false;   ///< That key is <<.
  };

  [[nodiscard]] std::unexpected<Error> refuse(std::string_view cause) const;
  [[nodiscard]] bool has_key() const { return !open_.empty() && open_.back().has_key; }
  [[nodiscard]] bool expects_key() const { return !open_.empty() && open_.back().is_mapping && !has_key(); }
  [[nodiscard]] std::string_view key() const { return has_key() ? key_ : std::string_view(); }

  void take_key(std::string_view text, bool merges);
  Document::Index add(Document::Type type, std::string_view text);
  Result<> scalar(const Event& event);
  Result<> alias(std::string_view name);
  Result<> count_copy(const Document& copied);
  Result<> open(Document::Type type, std::string_view anchor);
  Result<> close();
  Result<> finish(Document::Index value);
  Result<> merge(Document::Index value);
  Result<> end_document();

  std::string_view source_;
  const DocumentSink& sink_;
  Document document_;
  std::vector<Container> open_;
  std::string key_;  ///< The last that was read.
  std::uint32_t key_line_ = 0;
  ListHeader header_;
  bool is_compose_ = false;  ///< Compose reads YAML 1.2, in which `no` and `on` are words.
  StringMap<Document> anchors_;
  std::uint32_t line_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t copied_ = 0;
};

}  // namespace berth::yaml
