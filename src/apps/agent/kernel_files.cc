#include "apps/agent/kernel_files.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>

#include "base/text.h"

namespace berth::agent {

namespace fs = std::filesystem;

KernelFile::KernelFile(const fs::path& path) {
  std::ifstream file(path);
  for (std::string text; std::getline(file, text);) {
    std::istringstream words(text);
    lines_.emplace_back(std::istream_iterator<std::string>(words), std::istream_iterator<std::string>());
  }
  exists_ = file.is_open() && !file.bad();
}

const std::vector<std::string>& KernelFile::line(std::string_view first_word) const {
  const auto found =
      std::ranges::find_if(lines_, [&](const auto& words) { return !words.empty() && words.front() == first_word; });
  return found == lines_.end() ? no_line_ : *found;
}

std::optional<double> KernelFile::after(std::string_view first_word) const {
  const std::vector<std::string>& words = line(first_word);
  return words.size() > 1 ? parse_number(words[1]) : std::nullopt;
}

std::optional<double> KernelFile::at(std::size_t position) const {
  return !lines_.empty() && position < lines_.front().size() ? parse_number(lines_.front()[position]) : std::nullopt;
}

std::optional<double> KernelFile::sum(std::string_view prefix) const {
  double total = 0;
  for (const std::vector<std::string>& words : lines_) {
    for (const std::string_view word : words) {
      total += word.starts_with(prefix) ? parse_number(word.substr(prefix.size())).value_or(0) : 0;
    }
  }
  return exists_ ? std::optional(total) : std::nullopt;
}

std::optional<double> KernelFile::stalled_seconds() const {
  constexpr std::string_view prefix = "total=";
  const std::vector<std::string>& words = line("some");
  const std::string_view last = words.empty() ? std::string_view() : words.back();
  const std::optional<double> microseconds =
      last.starts_with(prefix) ? parse_number(last.substr(prefix.size())) : std::nullopt;
  return microseconds ? std::optional(*microseconds / 1e6) : std::nullopt;
}

std::vector<fs::path> folders_in(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code error;  // Cgroups come and go as they are listed.
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (std::error_code vanished; entry->is_directory(vanished)) {
      found.push_back(entry->path());
    }
  }
  std::ranges::sort(found);
  return found;
}

std::vector<std::string> words_in(const std::filesystem::path& path) {
  std::ifstream file(path);
  return {std::istream_iterator<std::string>(file), std::istream_iterator<std::string>()};
}

std::string word_in(const std::filesystem::path& path) {
  const std::vector<std::string> words = words_in(path);
  return words.empty() ? "" : words.front();
}

}  // namespace berth::agent
