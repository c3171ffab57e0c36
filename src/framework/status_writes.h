#pragma once

#include <atomic>
#include <map>

#include "framework/binding.h"

namespace berth {

/// A patch to the status of an object that is not a pod.
struct StatusWrite {
  std::string object;  ///< For the log, as in "PodGroup shop/train".
  std::string path;    ///< Of the object.
  std::string_view patch_type = "merge-patch";
  std::string digest;     ///< It is sent again only when this changes.
  std::string read_path;  ///< If given, this is read first.
  /// It is given the answer to that, and is called on the I/O thread.
  std::function<std::string(const std::string&)> patch;
};

/// Sends each status once, and again only when it has changed or could not be written. So it does not fight a
/// controller that writes it too.
class StatusWrites {
 public:
  /// Call for each object, and then end_round().
  void offer(const std::string& uid, StatusWrite write, BindingHandle& handle);
  /// Forgets the objects that were not offered.
  void end_round();

 private:
  /// So that a new leader of many objects does not hold up its bindings.
  static constexpr std::size_t most_per_round = 50;

  static constexpr std::size_t rounds_between_retries = 60;

  struct Sent {
    std::string digest;
    std::shared_ptr<std::atomic<bool>> has_failed;  ///< Set on the I/O thread.
  };

  std::map<std::string, Sent> sent_;  ///< By uid.
  std::map<std::string, Sent> offered_;
  std::size_t rounds_ = 0;
  std::size_t sent_in_round_ = 0;
};

/// "/apis/GROUP/VERSION/namespaces/NAMESPACE/RESOURCE/NAME".
std::string object_path(std::string_view api_version, std::string_view resource, const api::Meta& object);

}  // namespace berth
