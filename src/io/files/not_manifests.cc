#include "io/files/not_manifests.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/shell.h"
#include "base/text.h"

namespace berth {
namespace {

using namespace std::string_view_literals;

struct Compression {
  std::string_view magic;
  std::string_view name;
  std::string_view command;
};

constexpr auto compressions = std::to_array<Compression>({{"\x1F\x8B", "gzip", "gzip -dc"},
                                                          {"\x28\xB5\x2F\xFD", "zstd", "zstd -dc"},
                                                          {"\xFD\x37zXZ\0"sv, "xz", "xz -dc"},
                                                          {"BZh", "bzip2", "bzip2 -dc"},
                                                          {"\x04\x22\x4D\x18", "lz4", "lz4 -dc"},
                                                          {"PK\x03\x04", "zip", "unzip -p"}});

constexpr auto helm_summaries = std::to_array<std::string_view>({"NAME:", "Release \"", "LAST DEPLOYED:"});
constexpr auto tool_messages = std::to_array<std::string_view>(
    {"Pulled:", "Digest:", "Warning:", "WARNING:", "warning:", "Error:", "error:", "Error from server"});

/// The first that is not blank, a comment or a separator.
std::string_view first_line(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (const std::string_view words = trimmed(line); !words.empty() && words != "---" && !words.starts_with('#')) {
      return line;
    }
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  return "";
}

}  // namespace

std::string diagnose_start(std::string_view bytes) {
  for (const auto& [magic, name, command] : compressions) {
    if (bytes.starts_with(magic)) {
      return fmt::format("is compressed with {}; unpack it first, as in: {} FILE | berth plan -f -", name, command);
    }
  }
  constexpr std::size_t tar_magic_at = 257;
  if (bytes.size() > tar_magic_at && bytes.substr(tar_magic_at).starts_with("ustar") && bytes.contains('\0')) {
    return "is a tar archive; unpack it first, or if it is a chart, render it with helm template";
  }
  const std::string_view line = first_line(bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  const auto begins_it = [&](std::string_view start) { return line.starts_with(start); };
  if (std::ranges::any_of(helm_summaries, begins_it)) {
    return "is the report of helm install --dry-run or helm upgrade --dry-run; use helm template, which prints only "
           "the manifests";
  }
  if (line.substr(0, line.find(' ')).contains(".go:")) {
    return "begins with a line of helm's log; keep helm's standard error out of the input";
  }
  if (const auto* message = std::ranges::find_if(tool_messages, begins_it); message != tool_messages.end()) {
    return fmt::format(
        "has a line that begins with \"{}\", which is a message from helm, kubectl or another tool; remove the line, "
        "or "
        "keep the tool's standard error out of the input",
        *message);
  }
  return "";
}

std::string diagnose_folder(const std::string& path) {
  const auto holds = [&](std::string_view name) {
    std::error_code unknown;
    return std::filesystem::is_regular_file(std::filesystem::path(path) / name, unknown);
  };
  if (holds("kustomization.yaml") || holds("kustomization.yml") || holds("Kustomization")) {
    return fmt::format("is a Kustomize folder; render it first, as in: kubectl kustomize {} | berth plan -f -",
                       shell_quoted(path));
  }
  if (holds("Chart.yaml")) {
    return fmt::format("is a Helm chart; render it first, as in: helm template {} | berth plan -f -",
                       shell_quoted(path));
  }
  return "";
}

}  // namespace berth
