#pragma once

#include "plugins/dynamic_resources/functions.h"

namespace berth::plugins::devices {

/// A CEL expression about `device`. docs/devices.md lists what it may use.
class Selector {
 public:
  /// The error says where it goes beyond that.
  static Result<Selector> compile(const std::string& source);

  /// It gives up, with an error, past a fixed amount of work.
  [[nodiscard]] Result<bool> matches(const std::string& driver, const api::Device& device) const;

 private:
  explicit Selector(expr::Node tree) : tree_(std::move(tree)) {}

  expr::Node tree_;
  mutable Patterns patterns_;
};

}  // namespace berth::plugins::devices
