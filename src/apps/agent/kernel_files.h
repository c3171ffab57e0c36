#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The small text files of proc, sys and cgroup. One that is missing or makes no sense gives nothing, never zero.
namespace berth::agent {

struct Roots {
  std::filesystem::path proc = "/proc";
  std::filesystem::path sys = "/sys";
  std::filesystem::path cgroup = "/sys/fs/cgroup";
};

/// A file as lines of words.
class KernelFile {
 public:
  explicit KernelFile(const std::filesystem::path& path);

  /// The words of the first line that begins with this one, itself included. Empty if there is none.
  [[nodiscard]] const std::vector<std::string>& line(std::string_view first_word) const;
  /// For files such as meminfo and cpu.stat: the number after this word.
  [[nodiscard]] std::optional<double> after(std::string_view first_word) const;
  /// The number at this place in the first line.
  [[nodiscard]] std::optional<double> at(std::size_t position) const;
  /// For files such as io.stat: the sum of the numbers in all words that begin with `prefix`.
  [[nodiscard]] std::optional<double> sum(std::string_view prefix) const;
  /// For a pressure file: how long some task has been stalled, in all.
  [[nodiscard]] std::optional<double> stalled_seconds() const;

 private:
  bool exists_;
  std::vector<std::vector<std::string>> lines_;
  std::vector<std::string> no_line_;
};

std::vector<std::string> words_in(const std::filesystem::path& path);
/// The first, or an empty one.
std::string word_in(const std::filesystem::path& path);

/// The folders in one, sorted. Links count, as those in /sys/block are.
std::vector<std::filesystem::path> folders_in(const std::filesystem::path& folder);

}  // namespace berth::agent
