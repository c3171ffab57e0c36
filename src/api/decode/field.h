#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/decode/document.h"

namespace berth::api {

/// Something wrong with one field of an object.
struct FieldError {
  std::uint32_t line = 0;
  std::string field;  ///< Its path, as in spec.containers[0].image.
  std::string cause;
  /// It is a field or a choice of a stored object that a later Kubernetes may have brought, and no mistake.
  bool is_unknown = false;

  /// "field: cause".
  [[nodiscard]] std::string to_string() const { return field.empty() ? cause : field + ": " + cause; }
};

enum class FieldValidation : std::uint8_t {
  stored,   ///< An API server has accepted it: only what cannot be understood is an error.
  applied,  ///< A person wrote it: what the API server would refuse is an error, as is an unknown field.
};

class Field;

/// One pass over one object. It keeps the first error, and reading goes on with empty values after it, so that a
/// decoder is straight-line code with one check at the end.
struct DecodeContext {
  const Document& document;
  Document::Index root = 0;
  FieldValidation validation = FieldValidation::stored;
  std::optional<FieldError> error;
  std::vector<FieldError> warnings;
  std::vector<FieldError> objections;    ///< What the Kubernetes in force would refuse, and another version takes.
  std::vector<bool>* visited = nullptr;  ///< If set, each value that is looked at is marked here, by its index.

  Field object();
};

template <typename T>
using Choices = std::initializer_list<std::pair<std::string_view, T>>;
using Names = std::initializer_list<std::string_view>;

/// A place in a DecodeContext, which may be absent. A null is absent too, as it is to the API server.
/// The accessors give an empty value for an absent field, and also record an error for one of the wrong type.
class Field {
 public:
  class Iterator {
   public:
    Iterator(DecodeContext* reading, Document::Index index) : reading_(reading), index_(index) {}
    Field operator*() const { return {*reading_, index_}; }
    Iterator& operator++() {
      index_ = reading_->document.end(index_);
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    DecodeContext* reading_;
    Document::Index index_;
  };

  struct Children {
    Iterator first;
    Iterator last;

    [[nodiscard]] Iterator begin() const { return first; }
    [[nodiscard]] Iterator end() const { return last; }
    [[nodiscard]] bool empty() const { return first == last; }
    [[nodiscard]] std::size_t size() const;
  };

  Field(DecodeContext& reading, Document::Index index) : reading_(&reading), index_(index) {
    if (reading.visited != nullptr) [[unlikely]] {
      (*reading.visited)[index] = true;
    }
  }

  explicit operator bool() const { return type() != Document::Type::null; }
  [[nodiscard]] Document::Type type() const {
    return missing_.empty() ? document().type(index_) : Document::Type::null;
  }
  /// What is read from it directly is not marked as visited.
  [[nodiscard]] const Document& document() const { return reading_->document; }
  [[nodiscard]] std::string_view key() const { return document().key(index_); }
  [[nodiscard]] Document::Index index() const { return index_; }
  [[nodiscard]] std::uint32_t line() const { return document().line(index_); }
  [[nodiscard]] bool is_applied() const { return reading_->validation != FieldValidation::stored; }

  /// Of two members with one name the last stands, as with kubectl. `name` must outlive the result.
  Field operator[](std::string_view name) const { return missing_.empty() ? member(name) : *this; }
  [[nodiscard]] Children members() const { return children(Document::Type::object); }
  [[nodiscard]] Children items() const { return children(Document::Type::array); }
  /// It looks at the first, so that a snapshot gives the same answer.
  [[nodiscard]] bool has_items() const { return !items().empty() && *items().begin(); }

  /// Valid while the document is.
  [[nodiscard]] std::string_view text() const {
    return expect(Document::Type::string) ? document().text(index_) : std::string_view();
  }
  [[nodiscard]] std::string string() const { return std::string(text()); }
  [[nodiscard]] std::vector<std::string> strings() const;
  /// The spelling of a string or a number.
  [[nodiscard]] std::string_view scalar() const;
  [[nodiscard]] bool boolean(bool otherwise = false) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] std::optional<std::int32_t> int32(std::int32_t least = std::numeric_limits<std::int32_t>::min(),
                                                  std::int32_t most = std::numeric_limits<std::int32_t>::max()) const;

  /// The value that goes with the field's text. An empty text is absent.
  template <typename T>
  [[nodiscard]] std::optional<T> choice(Choices<T> choices) const {
    const std::string_view chosen = text();
    for (const auto& [name, value] : choices) {
      if (name == chosen) {
        return value;
      }
    }
    if (!chosen.empty()) {
      std::vector<std::string_view> names;
      for (const auto& known : choices) {
        names.push_back(known.first);
      }
      fail_choice(names);
    }
    return std::nullopt;
  }

  /// Each item through `read`.
  template <typename Read>
  [[nodiscard]] auto list(Read read) const {
    std::vector<decltype(read(*this))> values;
    values.reserve(items().size());
    for (const Field item : items()) {
      values.push_back(read(item));
    }
    return values;
  }

  /// The same field, with an error recorded if it is absent or an empty string.
  [[nodiscard]] Field required() const;
  /// Fails any other member of what a person wrote.
  void allow(Names known) const { allow(std::span(known.begin(), known.size())); }
  void allow(std::span<const std::string_view> known) const;

  /// For a part in which every member bears on scheduling: in a stored object too, any other is an error, which
  /// `is_unknown`.
  void understand(Names known) const;
  /// Takes the error out of the DecodeContext, if it is one of those.
  [[nodiscard]] std::optional<FieldError> take_unknown() const;

  /// Takes any error out.
  [[nodiscard]] std::optional<FieldError> take_error() const { return std::exchange(reading_->error, std::nullopt); }

  void fail(std::string cause) const;
  /// An error only in what a person wrote: a stored object may predate the rule.
  void refuse(std::string cause) const;
  void warn(std::string cause) const;
  [[nodiscard]] FieldError field_error(std::string cause) const;
  void object_to(std::string cause) const { reading_->objections.push_back(field_error(std::move(cause))); }

 private:
  friend class MemoKeys;

  [[nodiscard]] bool expect(Document::Type wanted) const {
    const Document::Type found = type();
    if (found != wanted && found != Document::Type::null) [[unlikely]] {
      fail_type(wanted);
    }
    return found == wanted;
  }
  void fail_type(Document::Type wanted) const;
  [[nodiscard]] Field member(std::string_view name) const;
  [[nodiscard]] Children children(Document::Type wanted) const;
  void fail_as_unknown(std::string cause) const;
  void fail_choice(std::span<const std::string_view> names) const;

  DecodeContext* reading_;
  Document::Index index_;     ///< The value itself or, if it is missing, the nearest ancestor that is there.
  std::string_view missing_;  ///< The member that the ancestor lacks.
};

inline Field DecodeContext::object() { return {*this, root}; }

}  // namespace berth::api
