#include <algorithm>
#include <cmath>

#include "api/decode/values.h"
#include "base/slot_cache.h"
#include "framework/filter_results.h"
#include "framework/normaliser.h"
#include "plugins/dtcl/evaluator.h"
#include "plugins/load/load_reader.h"
#include "plugins/registry.h"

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

class Dtcl final : public LoadReader,
                   public PreEnqueuePlugin,
                   public FilterPlugin,
                   public EnqueueExtensions,
                   public PreFilterExtensions,
                   public RefusalFacts,
                   public CrossNodeRules,
                   public ScorePlugin,
                   public ExplainPlugin {
 public:
  Dtcl(const api::Field& args, const Handle& handle, const std::array<std::string, 3>& keys)
      : LoadReader(args, handle), surroundings_(keys) {}

  [[nodiscard]] std::optional<std::string> hold(const api::Pod& pod) const override {
    if (!pod.spec->directives) {
      return std::nullopt;
    }
    return compiled(pod.spec->directives, pod.meta.namespace_name).flaw;
  }

  void filter(const CycleState& cycle, FilterResults& results) override {
    if (cycle.shape.spec->directives->require.empty()) {
      return;
    }
    required_.run(cycle, compiled(cycle.shape.spec->directives, cycle.shape.namespace_name).require);
    for (std::size_t tag = 0; tag < required_.program().clauses.size(); ++tag) {
      const bool reads_pods = outcome_of(tag).reads_pods;
      results.add({.tag = tag, .reads_pods = reads_pods, .resolvable = reads_pods}) &=
          required_.truth(clause(tag).last);
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t tag) const override {
    constexpr std::size_t longest = 120;
    const std::string& text = clause(tag).written;
    return fmt::format("node(s) didn't satisfy {:.{}}{}", text, longest, text.size() > longest ? "..." : "");
  }

  [[nodiscard]] std::string detail(const CycleState& /*cycle*/, std::size_t tag, NodeId node) const override {
    return required_.describe(clause(tag), node);
  }

  [[nodiscard]] std::vector<api::NodeTerm> wanted(const CycleState& /*cycle*/, std::size_t tag) const override {
    return labels_for(outcome_of(tag));
  }

  [[nodiscard]] EventSet events_to_register() const override {
    const std::vector<Step>& steps = required_.program().steps;
    return (std::ranges::any_of(steps, &Step::reads_pods) ? EventSet{cluster_event::pod_left, cluster_event::pod_placed}
                                                          : EventSet()) |
           (std::ranges::any_of(steps, &Step::reads_load) ? load_events() : EventSet());
  }

  // The program at hand is the last pod's, and says nothing of the one that was refused.
  [[nodiscard]] bool queueing_hint(const ClusterState& /*cluster*/, const PodShape& /*refused*/,
                                   const NodeChange& /*change*/) const override {
    return true;
  }

  void depends_on(const CycleState& cycle, std::vector<CrossNodeRule>& cross_node_rules) override {
    const PodShape& shape = cycle.shape;
    if (shape.spec->directives->require.empty()) {
      return;
    }
    for (const Step& step : compiled(shape.spec->directives, shape.namespace_name).require.program.steps) {
      if (step.kind == Step::Kind::pods) {
        cross_node_rules.push_back(
            {.pods = cycle.cluster.selector_counts({dtcl::scope_of(step, shape.namespace_name)})});
      }
    }
  }

  // No eviction is counted on to lower a measured load.
  void drop_unresolvable(const CycleState& /*cycle*/, std::size_t tag, NodeSet& nodes) const override {
    if (!outcome_of(tag).reads_load) {
      return;
    }
    NodeSet unresolvable = nodes - required_.truth(clause(tag).last);
    for (std::size_t position = clause(tag).first; position <= clause(tag).last; ++position) {
      const Step& step = required_.program().steps[position];
      if (step.kind == Step::Kind::free || step.kind == Step::Kind::pods) {
        return;
      }
      if (step.kind == Step::Kind::load && step.reads_pods) {
        unresolvable &= forecast().sampled(step.signal);
      }
    }
    nodes -= unresolvable;
  }

  void focus(const CycleState& /*cycle*/, NodeId node) override { required_.focus(node); }
  void adjust(const CycleState& /*cycle*/, const PodAdjustment& change) override { required_.adjust(change); }
  [[nodiscard]] bool passes(std::size_t tag) const override { return required_.holds(clause(tag)); }

  Scores score(const CycleState& cycle, const NodeSet& feasible) override {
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

  void comment(const CycleState& cycle, std::vector<std::string>& notes) override {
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
  Compiled& compiled(const Shared<api::PodAnnotations>& directives, const std::string& namespace_name) const {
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

  dtcl::NodeInputs surroundings_;
  dtcl::Evaluator required_{surroundings_, forecast()};
  dtcl::Evaluator preferred_{surroundings_, forecast()};
  mutable SlotCache<std::pair<Shared<api::PodAnnotations>, std::string>, Compiled> programs_{1024};
  std::vector<std::uint8_t> scores_;
};

std::unique_ptr<Plugin> make_dtcl(const api::Field& args, const Handle& handle) {
  args.allow({"apiVersion", "kind", "regionKey", "zoneKey", "rackKey", "metricProvider", "maxSampleAge", "warmUp"});
  const auto key = [&](std::string_view name, std::string_view standard) {
    return args[name] ? api::decode_label_key(args[name]) : std::string(standard);
  };
  return std::make_unique<Dtcl>(args, handle,
                                std::array{key("regionKey", api::region_label), key("zoneKey", api::zone_label),
                                           key("rackKey", api::rack_label)});
}

}  // namespace

/// Filters and scores by the expressions in a pod's berth.dev/require and berth.dev/prefer.
Registration dtcl_plugin() {
  using enum Point;
  return {.name = "DTCL",
          .points = {pre_enqueue, pre_filter, filter, pre_score, score},
          .make = make_dtcl,
          .origin = Origin::on_by_default,
          .code = ReasonCode::require_annotation,
          .kinds = api::load_kinds(),
          .need = {.name = api::annotation::require,
                   .is_in = [](const api::PodSpec& pod) { return !pod.directives->require.empty(); }}};
}

}  // namespace berth::plugins
