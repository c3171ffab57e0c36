#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

namespace berth {

/// A bounded queue from any threads to one. Senders wait while it is full, which slows the watches to the reader's
/// pace.
template <typename T>
class Mailbox {
 public:
  explicit Mailbox(std::size_t capacity) : capacity_(capacity) {}

  /// Drops the item if the mailbox is closed.
  void send(T item) { send_all({&item, 1}); }

  /// The same for several, which are moved from. They wake the reader once, and may overfill the mailbox.
  void send_all(std::span<T> items) {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [&] { return items_.size() < capacity_ || closed_; });
    if (!closed_) {
      std::ranges::move(items, std::back_inserter(items_));
    }
    lock.unlock();
    has_items_.notify_one();
  }

  /// Replaces the content of `items` with all that there is, waiting until `deadline` for the first.
  void receive(std::vector<T>& items, std::chrono::steady_clock::time_point deadline) {
    items.clear();
    std::unique_lock lock(mutex_);
    has_items_.wait_until(lock, deadline, [&] { return !items_.empty() || is_interrupted_; });
    is_interrupted_ = false;
    items.swap(items_);
    lock.unlock();
    has_room_.notify_all();
  }

  /// Ends the reader's present or next wait.
  void interrupt() {
    const std::scoped_lock lock(mutex_);
    is_interrupted_ = true;
    has_items_.notify_one();
  }

  /// Opens it again, empty.
  void reopen() {
    const std::scoped_lock lock(mutex_);
    items_.clear();
    closed_ = false;
  }

  /// For the reader, when it will read no more.
  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    has_room_.notify_all();
  }

 private:
  std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable has_items_;
  std::condition_variable has_room_;
  std::vector<T> items_;
  bool closed_ = false;
  bool is_interrupted_ = false;
};

}  // namespace berth
