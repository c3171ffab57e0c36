#pragma once

namespace berth {

/// The base of a class that is used through pointers to it. It is neither copied nor moved.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

}  // namespace berth
