#include "operators/custom_kinds.h"

#include <generated/described_kinds.h>
#include "io/files/documents.h"
#include "operators/described/description.h"

namespace berth::operators {

class CustomKinds::Decoder final : public api::KindDecoder {
 public:
  explicit Decoder(KindDefinition definition)
      : definition_(std::move(definition)),
        older_versions_(definition_.older_versions.begin(), definition_.older_versions.end()),
        kind_{.name = definition_.kind,
              .api_version = definition_.api_version,
              .resource = definition_.resource,
              .namespaced = true,
              .provider = api::Kind::Provider::definition,
              .older_versions = older_versions_,
              .is_dispensable = true,
              .decoder = this} {}

  [[nodiscard]] const api::Kind& kind() const { return kind_; }

  // A cluster may store what its operator refuses. Whatever pods that has are in the dump all the same.
  [[nodiscard]] api::Object decode(const api::Field& object, api::Meta meta, api::Pool& pool) const override {
    Blueprint blueprint(definition_, object, std::move(meta), pool);
    definition_.draw(blueprint);
    api::CustomWorkload made = std::move(blueprint).result();
    if (!object.is_applied() && object.take_error()) {
      made.parts.clear();
    }
    api::CustomObject custom(std::move(made));
    custom.kind = kind_.name;
    return custom;
  }

 private:
  KindDefinition definition_;
  std::vector<std::string_view> older_versions_;
  api::Kind kind_;
};

Result<CustomKinds> CustomKinds::load(std::span<const std::string> paths) {
  CustomKinds all;
  const auto add = [&](std::vector<KindDefinition> definitions) {
    for (KindDefinition& definition : definitions) {
      all.decoders_.push_back(std::make_shared<const Decoder>(std::move(definition)));
    }
  };
  const auto read = [&](ByteStream stream) -> Result<> {
    const Result<api::Document> document = read_document(stream);
    BERTH_TRY(document);
    Result<std::vector<KindDefinition>> definitions = read_described_kinds(*document, stream.name());
    BERTH_TRY(definitions);
    add(std::move(*definitions));
    return {};
  };
  for (const std::string& path : paths) {
    Result<ByteStream> stream = ByteStream::open(path);
    BERTH_TRY(stream);
    BERTH_TRY(read(std::move(*stream)));
  }
  BERTH_TRY(read(ByteStream::of_text("<berth's own kinds>", generated::described_kinds)));
#define BERTH_OPERATOR(name) add(name##_kinds());
#include "operators/registry.def"
#undef BERTH_OPERATOR
  return all;
}

void CustomKinds::add_to(api::KindRegistry& registry) const {
  for (const std::shared_ptr<const Decoder>& decoder : decoders_) {
    registry.add(std::span(&decoder->kind(), 1));
  }
}

}  // namespace berth::operators
