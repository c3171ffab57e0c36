#include "io/files/read_ahead.h"

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace berth {
namespace {

/// Documents that are handed over together.
struct Batch {
  api::Document values;
  std::vector<std::pair<api::Document::Index, ListHeader>> roots;
  std::optional<Result<>> outcome;  ///< Of the reader, in the last batch.
};

/// A ring of batches between one thread that fills them and one that takes them.
class BatchRing {
 public:
  /// Null once the taker has stopped.
  Batch* to_fill() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_stopped_ || filled_ - taken_ < batches_.size(); });
    return is_stopped_ ? nullptr : &batches_.at(filled_ % batches_.size());
  }

  Batch& to_take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return taken_ < filled_; });
    return batches_.at(taken_ % batches_.size());
  }

  void note_filled() { change(filled_, filled_ + 1); }
  void note_taken() { change(taken_, taken_ + 1); }
  void stop() { change(is_stopped_, true); }

 private:
  template <typename T>
  void change(T& member, T value) {
    const std::scoped_lock lock(mutex_);
    member = value;
    changed_.notify_one();
  }

  std::array<Batch, 4> batches_;
  std::size_t filled_ = 0;
  std::size_t taken_ = 0;
  bool is_stopped_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
};

void fill_batches(const std::function<Result<>(const DocumentSink&)>& read, BatchRing& ring) {
  constexpr std::size_t full = std::size_t{128} << 10U;
  Batch* batch = ring.to_fill();
  const auto hand_over = [&] {
    ring.note_filled();
    batch = ring.to_fill();
  };
  Result<> outcome = read([&](const api::Document& document, api::Document::Index root, const ListHeader& list) {
    // A sink may ask whether anything but an object is a whole document, so that keeps its index.
    const bool goes_alone = document.type(root) != api::Document::Type::object;
    if (goes_alone && !batch->roots.empty()) {
      hand_over();
    }
    if (batch != nullptr) {
      if (goes_alone) {
        batch->values = document;
      }
      batch->roots.emplace_back(goes_alone ? root : batch->values.copy(document, root, {}), list);
      if (goes_alone || batch->values.text_size() + batch->values.size() >= full) {
        hand_over();
      }
    }
    return batch != nullptr ? Result<>() : fail("the documents are no longer wanted");
  });
  if (batch != nullptr) {
    batch->outcome = std::move(outcome);
    ring.note_filled();
  }
}

Result<> take_batches(BatchRing& ring, const DocumentSink& sink) {
  for (;; ring.note_taken()) {
    Batch& batch = ring.to_take();
    for (const auto& [root, list] : batch.roots) {
      BERTH_TRY(sink(batch.values, root, list));
    }
    if (batch.outcome) {
      return *batch.outcome;
    }
    batch.values.truncate(0);
    batch.roots.clear();
  }
}

}  // namespace

Result<> read_ahead(const std::function<Result<>(const DocumentSink&)>& read, const DocumentSink& sink) {
  BatchRing ring;
  const std::jthread reader([&] { fill_batches(read, ring); });
  Result<> outcome = take_batches(ring, sink);
  ring.stop();
  return outcome;
}

}  // namespace berth
