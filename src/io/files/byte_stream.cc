#include "io/files/byte_stream.h"

#include <cerrno>
#include <filesystem>
#include <system_error>

namespace berth {
namespace {

constexpr std::size_t chunk_size = std::size_t{256} << 10U;

std::unexpected<Error> too_large(std::string_view name) {
  return fail("{}: larger than {} GiB, which is the limit", name, ByteStream::most_bytes >> 30U);
}

std::unexpected<Error> unreadable(std::string_view name) {
  return fail("{}: {}", name, std::generic_category().message(errno));
}

}  // namespace

Result<ByteStream> ByteStream::open(const std::string& path) {
  if (path == "-") {
    return ByteStream("<stdin>", File(stdin, [](std::FILE*) { return 0; }));
  }
  File file(std::fopen(path.c_str(), "rbe"), &std::fclose);
  if (!file) {
    return unreadable(path);
  }
  std::error_code not_regular;
  const std::uintmax_t size = std::filesystem::file_size(path, not_regular);
  if (!not_regular && size > most_bytes) {
    return too_large(path);
  }
  ByteStream stream(path, std::move(file));
  stream.size_ = not_regular ? 0 : size;
  return stream;
}

ByteStream ByteStream::of_text(std::string name, std::string_view text) {
  ByteStream stream(std::move(name), File(nullptr, &std::fclose));
  stream.buffer_ = text;
  return stream;
}

std::string_view ByteStream::peek(std::size_t wanted) {
  if (buffer_.size() - position_ < wanted && status_ && file_ && std::feof(file_.get()) == 0) {
    buffer_.erase(0, std::exchange(position_, 0));
    const std::size_t kept = buffer_.size();
    buffer_.resize(kept + chunk_size);
    const std::size_t count = std::fread(&buffer_[kept], 1, chunk_size, file_.get());
    buffer_.resize(kept + count);
    total_ += count;
    if (std::ferror(file_.get()) != 0) {
      status_ = unreadable(name_);
    } else if (total_ > most_bytes) {
      status_ = too_large(name_);
    }
  }
  return status_ ? std::string_view(buffer_).substr(position_) : std::string_view();
}

Result<std::string> read_file(const std::string& path, std::size_t most_bytes) {
  auto stream = ByteStream::open(path);
  BERTH_TRY(stream);
  std::string text;
  for (std::string_view bytes = stream->peek(); !bytes.empty(); bytes = stream->peek()) {
    text += bytes;
    stream->consume(bytes.size());
    if (text.size() > most_bytes) {
      return fail("{}: larger than {} MiB, which is the limit", path, most_bytes >> 20U);
    }
  }
  BERTH_TRY(stream->status());
  return text;
}

}  // namespace berth
