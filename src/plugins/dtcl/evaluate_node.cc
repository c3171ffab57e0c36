// How an Evaluator judges one node, for preemption and for explanations.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/resources.h"
#include "plugins/dtcl/evaluator.h"
#include "plugins/dtcl/operations.h"

namespace berth::dtcl {
namespace {

using Kind = Step::Kind;

double as_number(bool truth) { return truth ? 1 : 0; }

}  // namespace

void Evaluator::focus(NodeId node) {
  focus_ = node;
  for (Slot& slot : std::span(slots_).first(program().steps.size())) {
    slot.shift = 0;
  }
}

void Evaluator::adjust(const PodAdjustment& change) {
  const auto held = [&](std::optional<ResourceId> id) {
    return id ? static_cast<double>(demand_for(change.pod.demands, *id).held) : 0;
  };
  for (std::size_t position = 0; position < program().steps.size(); ++position) {
    const Step& step = program().steps[position];
    double& shift = slots_[position].shift;
    if (step.kind == Kind::pods) {
      shift += change.sign * as_number(change.pod.is_selected_by(*instance_->all_selector_counts[position]));
    } else if (step.kind == Kind::free) {
      shift -= change.sign * held(cluster_->resources().find(step.texts.front()));
    } else if (step.kind == Kind::load && step.reads_pods && !forecast_.sampled(step.signal).contains(focus_)) {
      // What a victim really uses is not known, so no eviction is counted on to lower a measured load.
      shift += change.sign * held(step.signal == api::Signal::cpu_utilization ? resource::cpu : resource::memory);
    }
  }
}

const std::string* Evaluator::label_on(NodeId node, const Step& step) const {
  const Topology& topology = surroundings_.values(cluster_->nodes(), step.place);
  const std::optional<Domain> domain = topology.domain_of(node);
  return domain ? &topology.value(*domain) : nullptr;
}

// Operands are taken from values_.
double Evaluator::value_on(NodeId node, std::size_t position, double shift) const {
  const Step& step = program().steps[position];
  const auto operand = [&](std::size_t which) { return values_[step.operands[which]]; };
  const auto is_true = [&](std::size_t other) { return values_[other] != 0; };
  switch (step.kind) {
    case Kind::truth:
    case Kind::constant:
      return step.number;
    case Kind::compare:
      return as_number(relates(operand(0), step.relation, operand(1)));
    case Kind::negation:
      return 1 - operand(0);
    case Kind::all:
      return as_number(std::ranges::all_of(step.operands, is_true));
    case Kind::any:
      return as_number(std::ranges::any_of(step.operands, is_true));
    case Kind::choice:
      return operand(is_true(step.operands[0]) ? 1 : 2);
    case Kind::load:
      return shift == 0 ? forecast_.shares(step.signal)[index(node)]
                        : std::min(1.0, (forecast_.used(step.signal)[index(node)] + shift) /
                                            forecast_.size(step.signal)[index(node)]);
    case Kind::free:
    case Kind::allocatable: {
      const std::optional<ResourceId> id = cluster_->resources().find(step.texts.front());
      if (!id) {
        return 0;
      }
      const ResourceColumns& columns = cluster_->resources()[*id];
      return in_units(
          *id,
          static_cast<double>((step.kind == Kind::free ? columns.free : columns.allocatable)[index(node)]) + shift);
    }
    case Kind::pods: {
      const DomainCounts& counts = slots_[position].counts;
      return counts.topology().labelled().contains(node) ? static_cast<double>(counts.around(node)) + shift : missing;
    }
    case Kind::add:
    case Kind::subtract:
    case Kind::multiply:
    case Kind::divide:
      return calculate(step.kind, operand(0), operand(1));
    default:
      break;
  }
  const std::string* label = label_on(node, step);
  if (step.kind == Kind::label_number) {
    return label != nullptr ? number_in(*label) : missing;
  }
  return as_number(label != nullptr && accepts(step, *label));
}

bool Evaluator::holds(const Clause& clause) const {
  values_.resize(program().steps.size());
  for (std::size_t position = clause.first; position <= clause.last; ++position) {
    values_[position] = value_on(focus_, position, slots_[position].shift);
  }
  return values_[clause.last] != 0;
}

std::string Evaluator::describe_step(NodeId node, std::size_t position) const {
  const Step& step = program().steps[position];
  if (step.kind == Kind::load) {
    return forecast_.describe(*cluster_, step.signal, node);
  }
  if (step.is_fixed) {
    const std::string* label = label_on(node, step);
    return fmt::format("{} is {}", step.written, label != nullptr ? "'" + *label + "'" : "missing");
  }
  const double value = value_on(node, position, 0);
  if (std::isnan(value)) {
    return step.place.name + " is missing";
  }
  if (step.kind != Kind::pods && api::is_in_bytes(step.texts.front()) && value >= 0) {
    return fmt::format("{} is {}", step.written, api::format_at_most(step.texts.front(), static_cast<Wide>(value)));
  }
  return fmt::format("{} is {}", step.written, value);
}

std::string Evaluator::describe(const Clause& clause, NodeId node) const {
  std::vector<std::string> readings;
  for (std::size_t position = clause.first; position <= clause.last; ++position) {
    if (program().steps[position].written.empty()) {
      continue;
    }
    if (std::string reading = describe_step(node, position); std::ranges::count(readings, reading) == 0) {
      readings.push_back(std::move(reading));
    }
  }
  return readings.empty() ? "false on any node" : fmt::to_string(fmt::join(readings, ", "));
}

}  // namespace berth::dtcl
