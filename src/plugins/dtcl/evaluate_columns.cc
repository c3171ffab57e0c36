// How an Evaluator runs a program over all nodes at once.

#include "plugins/dtcl/evaluator.h"
#include "plugins/dtcl/operations.h"

namespace berth::dtcl {
namespace {

using Kind = Step::Kind;

template <typename Visit>
void for_each_domain(const Topology& topology, const Visit& visit) {
  for (std::size_t position = 0; position < topology.domain_count(); ++position) {
    visit(topology.value(static_cast<Domain>(position)), topology.nodes_in(static_cast<Domain>(position)));
  }
}

}  // namespace

void Evaluator::run(const CycleState& cycle, Instance& instance) {
  cluster_ = &cycle.cluster;
  instance_ = &instance;
  const std::vector<Step>& steps = instance.program.steps;
  const bool has_fixed = std::exchange(instance.version, cluster_->nodes().version()) == cluster_->nodes().version();
  instance.truths.resize(steps.size());
  instance.all_selector_counts.resize(steps.size());
  slots_.resize(std::max(slots_.size(), steps.size()));
  for (std::size_t position = 0; position < steps.size(); ++position) {
    const Step& step = steps[position];
    slots_[position].view = {};
    if (step.kind == Kind::load) {
      forecast_.refresh(*cluster_);
    } else if (step.kind == Kind::pods) {
      std::shared_ptr<const SelectorCounts>& selector_counts = instance.all_selector_counts[position];
      if (!selector_counts) {
        selector_counts = cluster_->selector_counts({scope_of(step, cycle.shape.namespace_name)});
      }
      slots_[position].counts.count_all(surroundings_.domains(cluster_->nodes(), step.place), selector_counts->pods);
    } else if (step.is_truth() && !(step.is_fixed && has_fixed)) {
      work_out_truth(position);
    }
  }
}

void Evaluator::work_out_truth(std::size_t position) {
  const Step& step = program().steps[position];
  NodeSet& passing = instance_->truths[position];
  if (step.kind == Kind::compare) {
    compare(step, passing);
    return;
  }
  if (step.kind == Kind::all || step.kind == Kind::negation || (step.kind == Kind::truth && step.number != 0)) {
    passing = cluster_->nodes().present();
  } else {
    passing.reset(cluster_->nodes().capacity());
  }
  for (const std::size_t operand : step.operands) {
    if (step.kind == Kind::all) {
      passing &= truth(operand);
    } else if (step.kind == Kind::any) {
      passing |= truth(operand);
    } else {
      passing -= truth(operand);
    }
  }
  if (!step.written.empty()) {
    test_labels(step, passing);
  }
}

void Evaluator::test_labels(const Step& step, NodeSet& passing) {
  const Topology& topology = surroundings_.values(cluster_->nodes(), step.place);
  if (step.kind == Kind::one_of) {
    for (const std::string& text : step.texts) {
      if (const std::optional<Domain> domain = topology.find(text)) {
        passing |= topology.nodes_in(*domain);
      }
    }
    return;
  }
  for_each_domain(topology, [&](const std::string& value, SparseNodes nodes) {
    if (accepts(step, value)) {
      passing |= nodes;
    }
  });
}

void Evaluator::compare(const Step& step, NodeSet& passing) {
  const std::size_t left = step.operands[0];
  const Step& right = program().steps[step.operands[1]];
  if (right.kind != Kind::constant) {
    const std::span<const double> a = column(left);
    const std::span<const double> b = column(step.operands[1]);
    differences_.resize(a.size());
    std::ranges::transform(a, b, differences_.begin(), std::minus());
    kernels::select_where(differences_, step.relation, 0, passing);
  } else if (program().steps[left].kind != Kind::pods) {
    kernels::select_where(column(left), step.relation, right.number, passing);
  } else {  // Affinity and anti-affinity cost as much as there are domains with such pods.
    const DomainCounts& counts = slots_[left].counts;
    passing = counts.topology().labelled();
    if (!relates(0.0, step.relation, right.number)) {
      passing.reset(passing.capacity());
    }
    for (const Domain domain : counts.occupied()) {
      const SparseNodes nodes = counts.topology().nodes_in(domain);
      relates(static_cast<double>(counts.in(domain)), step.relation, right.number) ? passing |= nodes
                                                                                   : passing -= nodes;
    }
  }
}

std::span<const double> Evaluator::column(std::size_t step) {
  if (slots_[step].view.empty()) {
    work_out_column(step);
  }
  return slots_[step].view;
}

void Evaluator::work_out_column(std::size_t position) {
  const Step& step = program().steps[position];
  Slot& slot = slots_[position];
  if (step.kind == Kind::load || step.kind == Kind::free || step.kind == Kind::allocatable) {
    slot.view = step.kind == Kind::load ? forecast_.shares(step.signal) : surroundings_.amounts(*cluster_, step);
    return;
  }
  std::vector<double>& values = slot.column;
  values.assign(cluster_->nodes().capacity(), step.number);
  slot.view = values;
  const NodeSet& present = cluster_->nodes().present();
  if (step.kind == Kind::label_number) {
    const Topology& topology = surroundings_.values(cluster_->nodes(), step.place);
    kernels::add_where(present - topology.labelled(), missing, values);
    for_each_domain(topology, [&](const std::string& value, SparseNodes nodes) {
      kernels::add_where(nodes, number_in(value), values);
    });
  } else if (step.kind == Kind::pods) {
    const Topology& topology = slot.counts.topology();
    kernels::add_where(present - topology.labelled(), missing, values);
    for (const Domain domain : slot.counts.occupied()) {
      kernels::add_where(topology.nodes_in(domain), static_cast<double>(slot.counts.in(domain)), values);
    }
  } else if (step.kind == Kind::choice) {
    const std::span<const double> then = column(step.operands[1]);
    std::ranges::copy(column(step.operands[2]), values.begin());
    for (const NodeId node : truth(step.operands[0])) {
      values[index(node)] = then[index(node)];
    }
  } else if (step.kind != Kind::constant) {
    std::ranges::transform(column(step.operands[0]), column(step.operands[1]), values.begin(),
                           [kind = step.kind](double a, double b) { return calculate(kind, a, b); });
  }
}

}  // namespace berth::dtcl
