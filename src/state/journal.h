#pragma once

#include <functional>
#include <utility>
#include <vector>

namespace berth {

/// How to undo the changes made since the outermost open Transaction began. Outside one it keeps nothing.
class Journal {
 public:
  /// Whether record() would keep its argument. Ask first where making one costs a copy.
  [[nodiscard]] bool is_recording() const { return depth_ > 0 && !undoing_; }

  [[nodiscard]] bool is_undoing() const { return undoing_; }

  /// `undo` may itself make changes that record; those are not kept.
  template <typename Undo>
  void record(Undo&& undo) {
    if (is_recording()) {
      steps_.emplace_back(std::forward<Undo>(undo));
    }
  }

 private:
  friend class Transaction;

  // libc++ lacks the first, which holds more without an allocation.
#ifdef __cpp_lib_move_only_function
  std::vector<std::move_only_function<void()>> steps_;
#else
  std::vector<std::function<void()>> steps_;
#endif
  std::size_t depth_ = 0;
  bool undoing_ = false;
};

/// Undoes, when it ends, every change recorded during its life, unless it was committed.
/// Transactions nest: what an inner one commits, an outer one can still undo.
class Transaction {
 public:
  explicit Transaction(Journal& journal) : journal_(journal), start_(journal.steps_.size()) { ++journal_.depth_; }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  ~Transaction() {
    journal_.undoing_ = true;
    for (; !committed_ && journal_.steps_.size() > start_; journal_.steps_.pop_back()) {
      journal_.steps_.back()();
    }
    journal_.undoing_ = false;
    if (--journal_.depth_ == 0) {
      journal_.steps_.clear();
    }
  }

  void commit() { committed_ = true; }

 private:
  Journal& journal_;
  std::size_t start_;
  bool committed_ = false;
};

}  // namespace berth
