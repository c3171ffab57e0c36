#include "plugins/dtcl/dtcl.h"

#include <algorithm>
#include <cmath>

#include "api/decode_values.h"
#include "base/slot_cache.h"
#include "engine/load_reader.h"
#include "engine/normaliser.h"
#include "engine/sieve.h"
#include "plugins/dtcl/evaluator.h"

namespace berth::plugins {
namespace {

using dtcl::Clause;
using dtcl::Step;

/// The labels that would do for a clause such as `env in ['a', 'b']`.
std::vector<api::NodeTerm> labels_for(const Step& step) {
  if (step.place.kind != dtcl::Place::Kind::label ||
      (step.kind != Step::Kind::one_of && step.kind != Step::Kind::present)) {
    return {};
  }
  const api::Operator op = step.kind == Step::Kind::one_of ? api::Operator::in : api::Operator::exists;
  api::Requirement requirement{.key = step.place.name, .op = op, .values = step.texts};
  std::ranges::sort(requirement.values);
  return {{.labels = api::Selector({std::move(requirement)})}};
}

class Dtcl final : public LoadReader, public PreEnqueue, public Filter, public Scorer, public Commentator {
 public:
  Dtcl(const api::Field& args, const std::array<std::string, 3>& keys) : LoadReader(args), surroundings_(keys) {}

  [[nodiscard]] std::optional<std::string> hold(const api::Pod& pod) const override {
    if (!pod.spec->directives) {
      return std::nullopt;
    }
    return compiled(pod.spec->directives, pod.meta.namespace_name).flaw;
  }

  void filter(const Cycle& cycle, Sieve& sieve) override {
    if (cycle.shape.spec->directives->require.empty()) {
      return;
    }
    required_.run(cycle, compiled(cycle.shape.spec->directives, cycle.shape.namespace_name).require);
    for (std::size_t tag = 0; tag < required_.program().clauses.size(); ++tag) {
      const bool reads_pods = outcome_of(tag).reads_pods;
      sieve.add({.tag = tag, .reads_pods = reads_pods, .curable = reads_pods}) &= required_.truth(clause(tag).last);
    }
  }

  [[nodiscard]] std::string reason(const Cycle& /*cycle*/, std::size_t tag) const override {
    constexpr std::size_t longest = 120;
    const std::string& text = clause(tag).written;
    return fmt::format("node(s) didn't satisfy {:.{}}{}", text, longest, text.size() > longest ? "..." : "");
  }

  [[nodiscard]] std::string detail(const Cycle& /*cycle*/, std::size_t tag, NodeId node) const override {
    return required_.describe(clause(tag), node);
  }

  [[nodiscard]] std::vector<api::NodeTerm> wanted(const Cycle& /*cycle*/, std::size_t tag) const override {
    return labels_for(outcome_of(tag));
  }

  [[nodiscard]] Changes helped_by() const override {
    Changes changes = Changes::node;
    for (const Step& step : required_.program().steps) {
      changes = changes | (step.reads_pods ? Changes::pod_left | Changes::pod_placed : Changes::none) |
                (step.reads_load ? Changes::load : Changes::none);
    }
    return changes;
  }

  // helped_by() speaks of the last program that was run, which need not be this pod's.
  [[nodiscard]] bool queueing_hint(const ClusterState& /*cluster*/, const PodShape& /*refused*/,
                                   const ClusterEvent& /*event*/) const override {
    return true;
  }

  void depends_on(const Cycle& cycle, std::vector<Dependence>& dependences) override {
    const PodShape& shape = cycle.shape;
    if (shape.spec->directives->require.empty()) {
      return;
    }
    for (const Step& step : compiled(shape.spec->directives, shape.namespace_name).require.program.steps) {
      if (step.kind == Step::Kind::pods) {
        dependences.push_back({.pods = cycle.cluster.tally({dtcl::scope_of(step, shape.namespace_name)})});
      }
    }
  }

  // No eviction is counted on to lower a measured load.
  void drop_hopeless(const Cycle& /*cycle*/, std::size_t tag, NodeSet& nodes) const override {
    if (!outcome_of(tag).reads_load) {
      return;
    }
    NodeSet hopeless = nodes - required_.truth(clause(tag).last);
    for (std::size_t position = clause(tag).first; position <= clause(tag).last; ++position) {
      const Step& step = required_.program().steps[position];
      if (step.kind == Step::Kind::free || step.kind == Step::Kind::pods) {
        return;
      }
      if (step.kind == Step::Kind::load && step.reads_pods) {
        hopeless &= forecast().sampled(step.signal);
      }
    }
    nodes -= hopeless;
  }

  void focus(const Cycle& /*cycle*/, NodeId node) override { required_.focus(node); }
  void adjust(const Cycle& /*cycle*/, const Adjustment& change) override { required_.adjust(change); }
  [[nodiscard]] bool passes(std::size_t tag) const override { return required_.holds(clause(tag)); }

  Scores score(const Cycle& cycle, const NodeSet& feasible) override {
    if (cycle.shape.spec->directives->prefer.empty()) {
      return {};
    }
    Compiled& own = compiled(cycle.shape.spec->directives, cycle.shape.namespace_name);
    if (own.flaw) {  // Only a profile that has turned off this plugin's preEnqueue gets here.
      return {};
    }
    preferred_.run(cycle, own.prefer);
    const std::size_t last = preferred_.program().clauses.front().last;
    scores_.assign(feasible.capacity(), 0);
    if (preferred_.program().steps[last].is_truth()) {
      kernels::fill_where(preferred_.truth(last), top_score, scores_);
    } else {
      std::ranges::transform(preferred_.column(last), scores_.begin(), [](double value) {
        return static_cast<std::uint8_t>(value > 0 ? std::lround(std::min<double>(value, top_score)) : 0);
      });
    }
    return {.by_node = scores_};
  }

  void comment(const Cycle& cycle, std::vector<std::string>& notes) override {
    if (!cycle.shape.spec->directives) {
      return;
    }
    const Compiled& own = compiled(cycle.shape.spec->directives, cycle.shape.namespace_name);
    for (const dtcl::Instance* instance : {&own.require, &own.prefer}) {
      for (const Step& step : instance->program.steps) {
        if (step.kind == Step::Kind::load) {
          forecast().refresh(cycle.cluster);
          notes.push_back(forecast().describe_gaps(cycle.cluster, step.signal));
        }
      }
    }
  }

 private:
  struct Compiled {
    dtcl::Instance require;
    dtcl::Instance prefer;
    std::optional<std::string> flaw;
  };

  /// Within one cycle only that pod's entry is asked for, so it stays in place.
  Compiled& compiled(const Shared<api::Directives>& directives, const std::string& namespace_name) const {
    auto [entry, hit] = programs_.lookup({directives, namespace_name});
    if (hit) {
      return entry;
    }
    entry = {};
    const auto compile = [&flaw = entry.flaw](const std::string& source, dtcl::Purpose purpose) {
      Result<dtcl::Program> program = source.empty() || flaw ? dtcl::Program() : dtcl::compile(source, purpose);
      flaw = program ? flaw : program.error().message;
      return std::move(program).value_or(dtcl::Program());
    };
    entry.require.program = compile(directives->require, dtcl::Purpose::require);
    entry.prefer.program = compile(directives->prefer, dtcl::Purpose::prefer);
    return entry;
  }

  [[nodiscard]] const Clause& clause(std::size_t tag) const { return required_.program().clauses[tag]; }
  [[nodiscard]] const Step& outcome_of(std::size_t tag) const { return required_.program().steps[clause(tag).last]; }

  dtcl::Surroundings surroundings_;
  dtcl::Evaluator required_{surroundings_, forecast()};
  dtcl::Evaluator preferred_{surroundings_, forecast()};
  mutable SlotCache<std::pair<Shared<api::Directives>, std::string>, Compiled> programs_{1024};
  std::vector<std::uint8_t> scores_;
};

}  // namespace

std::unique_ptr<Plugin> make_dtcl(const api::Field& args) {
  args.allow({"apiVersion", "kind", "regionKey", "zoneKey", "rackKey", "metricProvider", "maxSampleAge", "warmUp"});
  const auto key = [&](std::string_view name, std::string_view standard) {
    return args[name] ? api::decode_label_key(args[name]) : std::string(standard);
  };
  return std::make_unique<Dtcl>(args, std::array{key("regionKey", api::region_label), key("zoneKey", api::zone_label),
                                                 key("rackKey", api::rack_label)});
}

}  // namespace berth::plugins
