#pragma once

#include <ostream>
#include <string>

#include "api/instance_type.h"
#include "api/manifest.h"
#include "api/pool.h"

namespace berth::report {

/// Gathers a plain List of the objects that it is shown, each cut down to the fields that berth's decoders look at.
/// So it gives the same answers as its source, and holds no environment, command or annotation that berth does not
/// read.
class Snapshot {
 public:
  void observe(const api::ObservedObject& observed);
  /// For a price list, which is no object of the input.
  void add(const api::InstanceType& type);
  /// What was not judged is kept too, so that no answer from the snapshot is an all-clear that its source was not.
  /// So is the input's version, unless its objects tell that.
  void write(std::ostream& out, const api::Input& input) const;

 private:
  void append(const std::string& item);

  api::Pool pool_;
  std::string items_;
};

}  // namespace berth::report
