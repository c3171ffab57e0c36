#include "sim/controllers/controller_manager.h"

#include "api/custom_workload.h"

namespace berth {

bool ControllerManager::advance_parts() {
  struct Whole {
    bool is_up = true;
    std::int64_t stage = INT64_MAX;  ///< The earliest that has yet to finish.
  };
  const auto key_of = [](const api::Meta& part) {
    return std::tuple(part.namespace_name, part.part_of->kind_name, part.name);
  };
  std::map<decltype(key_of({})), Whole> wholes;
  std::vector<Controller*> parts;
  for (const std::unique_ptr<Controller>& controller : controllers_) {
    if (const api::Workload& workload = controller->workload(); workload.part) {
      Whole& whole = wholes[key_of(workload.meta)];
      whole.is_up = whole.is_up && controller->is_up();
      whole.stage =
          std::min(whole.stage, controller->is_hook() && workload.replicas > 0 ? workload.part->stage : INT64_MAX);
      parts.push_back(controller.get());
    }
  }
  const std::size_t before = stirred_.size();
  for (Controller* part : parts) {
    const Whole& whole = wholes.at(key_of(part->workload().meta));
    const bool awaits = part->workload().part->stage > whole.stage;
    if ((part->awaits_stage() && !awaits) || (whole.is_up && part->promote())) {
      stirred_.push_back(part);
    }
    part->await_stage(awaits);
  }
  return stirred_.size() > before;
}

}  // namespace berth
