#include "io/compose/variables.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cstdlib>

#include "base/environment.h"
#include "base/string_map.h"
#include "base/text.h"
#include "io/compose/values.h"

namespace berth::compose {
namespace {

using Type = api::Document::Type;

constexpr std::size_t most_bytes = std::size_t{4} << 20U;

bool skip(std::string_view& text, std::string_view prefix) {
  const bool is_there = text.starts_with(prefix);
  text.remove_prefix(is_there ? prefix.size() : 0);
  return is_there;
}

std::string_view take(std::string_view& text, std::size_t count) {
  const std::string_view taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

std::string take_name(std::string_view& text) {
  const auto is_part = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  const bool starts_well = !text.empty() && (text.front() < '0' || text.front() > '9');
  return std::string(
      take(text, starts_well ? static_cast<std::size_t>(std::ranges::find_if_not(text, is_part) - text.begin()) : 0));
}

struct Expander {
  const Variables& variables;
  References& references;
  std::string_view rest;

  /// To the end or, inside braces, to the one that closes them. What is not `used` is only checked for its syntax.
  Result<std::string> text(std::size_t depth, bool used) {
    std::string out;
    for (std::size_t open = 0; !rest.empty() && out.size() <= most_bytes;) {
      const char next = take(rest, 1).front();
      if (next == '$') {
        const Result<std::string> value = reference(depth, used);
        BERTH_TRY(value);
        out += *value;
      } else if (next == '}' && depth > 0 && open == 0) {
        return out;
      } else {
        open += next == '{' ? 1 : 0;
        open -= next == '}' && open > 0 ? 1 : 0;
        out += next;
      }
    }
    if (out.size() > most_bytes) {
      return fail("expands to more than {} MiB, which is the limit", most_bytes >> 20U);
    }
    return depth == 0 ? Result<std::string>(out) : fail("a ${{ is not closed; write $$ for a dollar sign");
  }

  Result<std::string> reference(std::size_t depth, bool used) {
    const bool is_braced = skip(rest, "{");
    const std::string name = take_name(rest);
    if (name.empty() && !is_braced) {
      skip(rest, "$");
      return "$";
    }
    const std::optional<std::string> value = variables.find(name);
    if (name.empty() || (is_braced && !skip(rest, "}"))) {
      return with_operator(name, value, depth, used);
    }
    if (!value && used) {
      references.unset.insert(name);
    }
    return substitute(value, used);
  }

  std::string substitute(const std::optional<std::string>& value, bool used) {
    references.has_value = references.has_value || (used && !value.value_or("").empty());
    return value.value_or("");
  }

  Result<std::string> with_operator(const std::string& name, const std::optional<std::string>& value, std::size_t depth,
                                    bool used) {
    const bool is_set = skip(rest, ":") ? !value.value_or("").empty() : value.has_value();
    const std::string_view operation = take(rest, 1);
    if (name.empty() || (operation != "-" && operation != "+" && operation != "?")) {
      return fail("expected ${{NAME}}, or ${{NAME:-default}} and the like; write $$ for a dollar sign");
    }
    if (depth >= api::limits::nesting) {
      return fail("variables are nested more than {} deep, which is the limit", api::limits::nesting);
    }
    const bool wants_word = is_set == (operation == "+");
    const std::string_view before = rest;
    Result<std::string> word = text(depth + 1, used && wants_word);
    if (word && operation == "?" && used && !is_set) {
      return fail("the variable {:.64} needs a value: {:.200}", name,
                  before.substr(0, before.size() - rest.size() - 1));
    }
    return !word || wants_word ? word : substitute(value, used);
  }
};

/// One value of a .env file, which may run over several lines if it is in quotes. It is left ready to be expanded.
std::optional<std::string> take_value(std::string_view& rest) {
  const std::string_view whole = rest;
  take(rest, rest.find_first_not_of(" \t"));
  if (!rest.starts_with('"') && !rest.starts_with('\'')) {
    rest = whole;
    const std::string_view line = take(rest, rest.find('\n'));
    return std::string(trimmed(line.substr(0, line.find(" #"))));
  }
  const char quote = take(rest, 1).front();
  std::size_t end = 0;
  while (end < rest.size() && rest[end] != quote) {
    end += rest[end] == '\\' ? 2U : 1U;
  }
  if (end >= rest.size()) {
    return std::nullopt;
  }
  const std::string inside(take(rest, end));
  take(rest, rest.find('\n'));
  return quote == '\''
             ? absl::StrReplaceAll(inside, {{"$", "$$"}, {"\\'", "'"}})
             : absl::StrReplaceAll(
                   inside,
                   {{"\\n", "\n"}, {"\\r", "\r"}, {"\\t", "\t"}, {"\\\\", "\\"}, {"\\\"", "\""}, {"\\$", "$$"}});
}

/// The last of each key. What `<<` has merged in is from earlier lines than the mapping, and is meant to give way.
std::vector<api::Field> members_that_stand(const api::Field& mapping) {
  std::vector<api::Field> members;
  std::map<std::string_view, std::size_t> positions;
  for (const api::Field member : mapping.members()) {
    const auto [entry, is_new] = positions.try_emplace(member.key(), members.size());
    if (is_new) {
      members.push_back(member);
    } else if (std::exchange(members[entry->second], member).line() >= mapping.line()) {
      member.warn("is given twice, and the later stands");
    }
  }
  return members;
}

struct Copier {
  const Variables& variables;
  api::Document out;
  std::map<api::Document::Index, std::string> written;
  std::set<std::string> warned;
  std::vector<api::FieldError> warnings;

  void copy(const api::Field& field) {
    const Type type = field.type();
    if (out.text_size() > api::limits::object_bytes) {
      field.fail(
          fmt::format("the file expands to more than {} MiB, which is the limit", api::limits::object_bytes >> 20U));
    } else if (type == Type::object || type == Type::array) {
      const api::Document::Index container = out.add(type, field.key(), {}, field.line());
      for (const api::Field& child : type == Type::object ? members_that_stand(field) : one_or_many(field)) {
        copy(child);
      }
      out.close(container);
    } else {
      out.add(field ? Type::string : Type::null, field.key(), expanded(field), field.line());
    }
  }

  std::string expanded(const api::Field& field) {
    if (field.type() == Type::boolean) {
      return field.boolean() ? "true" : "false";
    }
    References references;
    Result<std::string> text = variables.expand(field.scalar(), references);
    if (references.has_value) {
      written[out.size()] = field.scalar();
    }
    if (!text) {
      field.fail(text.error().message);
    }
    for (const std::string& name : references.unset) {
      if (warned.insert(name).second) {
        warnings.push_back(
            {.line = field.line(), .cause = fmt::format("the variable {:.64} is not set, and counts as empty", name)});
      }
    }
    return std::move(text).value_or("");
  }
};

}  // namespace

Result<> Variables::read_env_file(std::string_view text, const std::string& source) {
  Result<std::map<std::string, std::string>> entries = parse_env_file(text, source);
  BERTH_TRY(entries);
  from_file_ = std::move(*entries);
  return {};
}

Result<std::map<std::string, std::string>> Variables::parse_env_file(std::string_view text,
                                                                     const std::string& source) const {
  if (text.contains('\0')) {
    return fail("{}: save the file as UTF-8 text", source);
  }
  const std::string whole = absl::StrReplaceAll(std::string(text), {{"\r\n", "\n"}});
  std::string_view rest = whole;
  skip(rest, "\xEF\xBB\xBF");
  std::size_t size = 0;
  Variables so_far = *this;
  std::map<std::string, std::string> entries;
  while (take(rest, rest.find_first_not_of(" \t\n")), !rest.empty()) {
    const std::size_t start = whole.size() - rest.size();
    const auto refuse = [&](std::string_view cause) {
      return fail("{}:{}: {}", source, 1 + std::ranges::count(whole.substr(0, start), '\n'), cause);
    };
    skip(rest, "export ");
    const std::string name(trimmed(take(rest, rest.find_first_of(rest.starts_with('#') ? "\n" : "=:\n"))));
    if (!name.starts_with('#') && (name.empty() || name.contains(' '))) {
      return refuse("expected NAME=value");
    }
    if (!skip(rest, "=") && !skip(rest, ":")) {
      if (const std::optional<std::string> inherited = find(name)) {
        entries[name] = *inherited;
      }
      continue;
    }
    const std::optional<std::string> written = take_value(rest);
    References references;
    const Result<std::string> value = written ? so_far.expand(*written, references) : fail("a quote is not closed");
    if (!value) {
      return refuse(value.error().message);
    }
    if (size += value->size(); size > most_bytes) {
      return refuse(fmt::format("the file expands to more than {} MiB, which is the limit", most_bytes >> 20U));
    }
    entries[name] = so_far.from_file_[name] = *value;
  }
  return entries;
}

std::optional<std::string> Variables::find(const std::string& name) const {
  if (std::optional<std::string> value = environment_variable(name)) {
    return value;
  }
  const std::string* value = find_in(from_file_, name);
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

Result<std::string> Variables::expand(std::string_view text, References& references) const {
  return Expander{.variables = *this, .references = references, .rest = text}.text(0, true);
}

Interpolation Variables::interpolate(api::DecodeContext& reading) const {
  Copier copier{.variables = *this};
  copier.copy(reading.object());
  std::ranges::move(copier.warnings, std::back_inserter(reading.warnings));
  return {.document = std::move(copier.out), .written = std::move(copier.written)};
}

}  // namespace berth::compose
