#pragma once

#include <memory>
#include <set>
#include <string>

#include "api/decode/kinds.h"
#include "api/manifest.h"
#include "api/pool.h"
#include "base/error.h"
#include "io/files/documents.h"
#include "io/files/edited_copies.h"

namespace berth {

/// Turns files into objects, each with its file and line, and appends them to an Input.
class Loader {
 public:
  enum class Treatment : std::uint8_t {
    by_uid,   ///< An object with a uid is present state, and one without, or an edited copy, is being applied.
    applied,  ///< All are being applied, and lose their uid.
  };

  Loader(const api::KindRegistry& kinds, std::string default_namespace, api::Pool& pool, api::Input& input)
      : kinds_(kinds), default_namespace_(std::move(default_namespace)), pool_(pool), input_(input) {}

  /// A file, "-" for standard input, or a folder: its .yaml, .yml and .json files at any depth, by name.
  /// It must hold an object, or a server's word that there are none.
  Result<> load(const std::string& path, Treatment treatment);
  /// Call after the last load().
  Result<> finish() { return copies_.check_order(); }

 private:
  /// What an object says of itself, or its list says of it.
  struct Header {
    std::string_view kind;
    std::string_view api_version;
    api::Origin origin;
  };

  Result<> load_file(const std::string& path);
  Result<> take(const api::Document& document, api::Document::Index root, const ListHeader& list);
  Result<> take_items(const api::Document& document, api::Document::Index items, const ListHeader& list);
  Result<> take_translated(const api::Document& document, api::Document::Index root);
  Result<> take_list(api::DecodeContext& reading, const Header& header);
  void take_object(api::DecodeContext& reading, const Header& header);
  bool check_schema(const api::Field& object, const Header& header, std::vector<api::ApiUse>& uses) const;
  void take_known(api::DecodeContext& reading, const api::Kind& kind, const Header& header);
  void take_foreign(api::DecodeContext& reading, const Header& header);
  api::Meta complete(api::Meta meta, const api::Field& object);
  void leave_unjudged(const api::Field& object, const Header& header, std::string reason);

  const api::KindRegistry& kinds_;
  std::string default_namespace_;
  api::Pool& pool_;
  api::Input& input_;
  EditedCopies copies_{input_};
  bool has_content_ = false;  ///< The file being read.
  Treatment treatment_ = Treatment::by_uid;
  std::shared_ptr<const std::string> source_;
  std::set<std::string> translated_;  ///< As "Kind name".
  bool is_translating_ = false;
  std::size_t generated_names_ = 0;
};

}  // namespace berth
