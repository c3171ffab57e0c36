#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace berth {

/// The bytes of a file or of standard input, a buffer at a time, so that memory does not grow with the file.
class ByteStream {
 public:
  static constexpr std::uint64_t most_bytes = std::uint64_t{16} << 30U;

  /// "-" is standard input.
  static Result<ByteStream> open(const std::string& path);
  /// For a text that is compiled in.
  static ByteStream of_text(std::string name, std::string_view text);

  /// As errors show it.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Zero for anything but a regular file.
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// The bytes at hand, which are at least `wanted` unless the stream ends first. Empty at its end or after an error.
  std::string_view peek(std::size_t wanted = 1);
  void consume(std::size_t count) { position_ += count; }
  /// Whether every read so far has succeeded.
  [[nodiscard]] const Result<>& status() const { return status_; }

 private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  ByteStream(std::string name, File file) : name_(std::move(name)), file_(std::move(file)) {}

  std::string name_;
  File file_;
  std::string buffer_;
  std::size_t position_ = 0;
  std::uint64_t size_ = 0;
  std::uint64_t total_ = 0;
  Result<> status_;
};

/// A file, whole.
Result<std::string> read_file(const std::string& path, std::size_t most_bytes = std::size_t{4} << 20U);

}  // namespace berth
