// Gives the names in an expression their meaning, checks its types, and lays it out as steps. A Flaw is thrown.

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>

#include "api/resources.h"
#include "base/text.h"
#include "expr/syntax.h"
#include "plugins/dtcl/program.h"

namespace berth::dtcl {
namespace {

using expr::Node;
using expr::Op;
using kernels::Relation;
using Kind = Step::Kind;

[[noreturn]] void refuse(const Node& node, std::string cause) {
  throw expr::Flaw{.offset = node.begin, .cause = std::move(cause)};
}

/// `a.b` or `a['b']`.
struct Member {
  std::string object;
  std::string key;
};

std::optional<Member> member_of(const Node& node) {
  const bool is_member = node.op == Op::select || (node.op == Op::index && node.operands[1].op == Op::text);
  if (!is_member || node.operands[0].op != Op::name) {
    return std::nullopt;
  }
  return Member{.object = node.operands[0].text, .key = node.operands[1].text};
}

bool is_name(const Node& node, std::string_view name) { return node.op == Op::name && node.text == name; }

Place label(const Node& node, const std::string& key) {
  if (!api::is_label_key(key)) {
    refuse(node, fmt::format("\"{:.64}\" is not a label's key", key));
  }
  return {.name = key};
}

std::optional<Place> place_of(const Node& node) {
  if (const auto member = member_of(node); member && member->object == "labels") {
    return label(node, member->key);
  }
  if (node.op != Op::name) {
    return std::nullopt;
  }
  if (node.text == "labels" || node.text == "free" || node.text == "allocatable") {
    refuse(node, fmt::format("{0} needs a key, as in {0}['{1}']", node.text,
                             node.text == "labels" ? "example.com/tier" : "cpu"));
  }
  constexpr std::array<std::string_view, 4> words{"", "region", "zone", "rack"};
  const auto* word = std::ranges::find(words, node.text);
  return word == words.end() ? label(node, node.text)
                             : Place{.kind = static_cast<Place::Kind>(word - words.begin()), .name = node.text};
}

/// A label's value is text, so `gpu == true` can only mean the word.
bool is_text(const Node& node) { return node.op == Op::text || node.op == Op::boolean; }

const std::string& text_of(const Node& node) {
  if (!is_text(node)) {
    refuse(node, "expected text in quotes");
  }
  return node.text;
}

Relation relation_of(Op op, bool is_swapped) {
  if (op == Op::unequal) {
    return Relation::equal;
  }
  const std::size_t position = index(op) - index(Op::less);
  return static_cast<Relation>(is_swapped ? index(Relation::greater) - position : position);
}

/// Targets and thresholds are percentages, so `cpu.utilization < 75` is an easy slip, and would be true everywhere.
void check_share(const Node& subject, const Node& bound) {
  const Member member = member_of(subject).value_or(Member());
  if (bound.op == Op::number && bound.number > 1 && api::find_signal(member.object + "." + member.key)) {
    refuse(bound,
           fmt::format("{}.{} runs from 0 to 1; did you mean {:g}?", member.object, member.key, bound.number / 100));
  }
}

class Compiler {
 public:
  explicit Compiler(std::string_view source) : source_(source) {}

  Program compile(const Node& root, Purpose purpose) && {
    const bool is_split = purpose == Purpose::require && root.op == Op::logical_and;
    for (const Node& part : is_split ? std::span(root.operands) : std::span(&root, 1)) {
      const std::size_t first = program_.steps.size();
      const std::size_t last = purpose == Purpose::require || place_of(part) ? truth(part) : value(part);
      program_.clauses.push_back({.written = written(part), .first = first, .last = last});
    }
    return std::move(program_);
  }

 private:
  /// On one line.
  [[nodiscard]] std::string written(const Node& node) const {
    const std::string text(source_.substr(node.begin, node.end - node.begin));
    return absl::StrJoin(absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()), " ");
  }

  std::size_t emit(const Node& node, Step step) {
    if (program_.steps.size() >= most_steps) {
      refuse(node, fmt::format("the expression takes more than {} steps, which is the limit", most_steps));
    }
    for (const std::size_t operand : step.operands) {
      step.reads_pods = step.reads_pods || program_.steps[operand].reads_pods;
      step.reads_load = step.reads_load || program_.steps[operand].reads_load;
      step.is_fixed = step.is_fixed && program_.steps[operand].is_fixed;
    }
    program_.steps.push_back(std::move(step));
    return program_.steps.size() - 1;
  }

  std::size_t constant(const Node& node, double number) {
    return emit(node, {.kind = Kind::constant, .number = number});
  }
  std::size_t negation(const Node& node, std::size_t operand) {
    return emit(node, {.kind = Kind::negation, .operands = {operand}});
  }
  [[nodiscard]] bool is_truth(std::size_t step) const { return program_.steps[step].is_truth(); }

  std::size_t truth(const Node& node) {
    if (const auto place = place_of(node)) {
      refuse(node, fmt::format("{0} is a label, not a condition; compare it, or ask for has(labels['{1}'])",
                               written(node), place->name));
    }
    const std::size_t step = value(node);
    if (!is_truth(step)) {
      refuse(node, "expected a condition, found a number");
    }
    return step;
  }

  std::size_t number(const Node& node) {
    const std::size_t step = value(node);
    if (is_truth(step)) {
      refuse(node, "expected a number, found a condition");
    }
    return step;
  }

  std::size_t value(const Node& node) {
    const std::vector<Node>& operands = node.operands;
    switch (node.op) {
      case Op::boolean:
        return emit(node, {.kind = Kind::truth, .number = node.text == "true" ? 1.0 : 0.0});
      case Op::number:
        return constant(node, node.number);
      case Op::text:
        refuse(node, "text can only be compared with a label; an amount is written quantity('4Gi')");
      case Op::maybe_select:
      case Op::remainder:
        refuse(node, ".? and % are only for the selectors of devices");
      case Op::list:
        refuse(node, "a list can only follow \"in\"");
      case Op::name:
      case Op::select:
      case Op::index:
        return reading(node);
      case Op::call:
        return call(node);
      case Op::negate:
        return operands[0].op == Op::number
                   ? constant(node, -operands[0].number)
                   : emit(node, {.kind = Kind::subtract, .operands = {constant(node, 0), number(operands[0])}});
      case Op::logical_not:
        return negation(node, truth(operands[0]));
      case Op::multiply:
        return arithmetic(node, Kind::multiply);
      case Op::divide:
        return arithmetic(node, Kind::divide);
      case Op::add:
        return arithmetic(node, Kind::add);
      case Op::subtract:
        return arithmetic(node, Kind::subtract);
      case Op::in:
        return membership(node);
      case Op::logical_and:
      case Op::logical_or:
        return logic(node);
      case Op::conditional:
        return conditional(node);
      default:
        return node.op == Op::unequal ? negation(node, comparison(node)) : comparison(node);
    }
  }

  std::size_t arithmetic(const Node& node, Kind kind) {
    const Node& left = node.operands[0];
    const Node& right = node.operands[1];
    if (kind == Kind::subtract && right.op == Op::name && right.begin == left.end + 1 && left.op != Op::number) {
      refuse(node, fmt::format("a name cannot hold a hyphen; use brackets, as in labels['{}'], or spaces to subtract",
                               written(node)));
    }
    return emit(node, {.kind = kind, .operands = {number(left), number(right)}});
  }

  std::size_t logic(const Node& node) {
    Step step{.kind = node.op == Op::logical_and ? Kind::all : Kind::any};
    std::ranges::transform(node.operands, std::back_inserter(step.operands),
                           [&](const Node& one) { return truth(one); });
    return emit(node, std::move(step));
  }

  std::size_t conditional(const Node& node) {
    const std::size_t condition = truth(node.operands[0]);
    const std::size_t then = value(node.operands[1]);
    if (!is_truth(then)) {
      return emit(node, {.kind = Kind::choice, .operands = {condition, then, number(node.operands[2])}});
    }
    const std::size_t first = emit(node, {.kind = Kind::all, .operands = {condition, then}});
    const std::size_t second =
        emit(node, {.kind = Kind::all, .operands = {negation(node, condition), truth(node.operands[2])}});
    return emit(node, {.kind = Kind::any, .operands = {first, second}});
  }

  std::size_t reading(const Node& node) {
    if (const auto place = place_of(node)) {
      return emit(node, {.kind = Kind::label_number, .written = written(node), .place = *place});
    }
    const Member member = member_of(node).value_or(Member());
    if (member.object == "free" || member.object == "allocatable") {
      if (member.key != api::pods && !api::is_schedulable(member.key)) {
        refuse(node,
               fmt::format(
                   "\"{0:.64}\" is not a resource; there are cpu, memory, pods, and others as in {1}['nvidia.com/gpu']",
                   member.key, member.object));
      }
      const bool is_free = member.object == "free";
      return emit(node, {.kind = is_free ? Kind::free : Kind::allocatable,
                         .written = written(node),
                         .is_fixed = false,
                         .reads_pods = is_free,
                         .texts = {member.key}});
    }
    const std::optional<api::Signal> signal = api::find_signal(member.object + "." + member.key);
    if (!signal) {
      const std::string hint = did_you_mean(written(node), api::signal_names);
      refuse(node, fmt::format("there is no {:.64}{}", written(node),
                               hint.empty() ? "; a label with a dot or a slash is written labels['a.b/c']" : hint));
    }
    return emit(node, {.kind = Kind::load,
                       .written = written(node),
                       .is_fixed = false,
                       .reads_pods = api::is_utilization(*signal),
                       .reads_load = true,
                       .signal = *signal});
  }

  std::size_t label_test(const Node& subject, Kind kind, std::vector<std::string> texts, Relation relation = {}) {
    if (!place_of(subject) && !is_text(subject)) {
      value(subject);  // A misspelt name has a better message of its own.
    }
    const std::optional<Place> place = place_of(subject);
    if (!place) {
      refuse(subject,
             "expected a label; only a label can be compared with text, and an amount is written quantity('4Gi')");
    }
    return emit(
        subject,
        {.kind = kind, .written = written(subject), .relation = relation, .place = *place, .texts = std::move(texts)});
  }

  /// Takes `!=` for `==`.
  std::size_t comparison(const Node& node) {
    const Node& left = node.operands[0];
    const Node& right = node.operands[1];
    if (is_text(left) || is_text(right)) {
      const bool is_swapped = !is_text(right);
      const Relation relation = relation_of(node.op, is_swapped);
      return label_test(is_swapped ? right : left, relation == Relation::equal ? Kind::one_of : Kind::text_order,
                        {(is_swapped ? left : right).text}, relation);
    }
    if (right.op == Op::name && place_of(left)) {
      refuse(right,
             fmt::format("text goes in quotes, as in '{0}'; for the label of that name, write labels.{0}", right.text));
    }
    check_share(left, right);
    check_share(right, left);
    const bool is_equality = node.op == Op::equal || node.op == Op::unequal;
    if (is_equality && place_of(left) && place_of(right)) {
      refuse(node, "two labels cannot be compared as text");
    }
    return emit(
        node,
        {.kind = Kind::compare, .operands = {number(left), number(right)}, .relation = relation_of(node.op, false)});
  }

  std::size_t membership(const Node& node) {
    const Node& subject = node.operands[0];
    const Node& list = node.operands[1];
    if (is_name(list, "labels")) {
      return emit(node, {.kind = Kind::present,
                         .written = fmt::format("labels['{}']", subject.text),
                         .place = label(subject, text_of(subject))});
    }
    if (list.op != Op::list) {
      refuse(list, "expected a list such as ['a', 'b'], or labels");
    }
    if (list.operands.empty() || is_text(list.operands[0]) || list.operands[0].op == Op::name) {
      std::vector<std::string> texts;
      std::ranges::transform(list.operands, std::back_inserter(texts), text_of);
      return label_test(subject, Kind::one_of, std::move(texts));
    }
    const std::size_t sought = number(subject);
    Step step{.kind = Kind::any};
    for (const Node& item : list.operands) {
      step.operands.push_back(
          emit(item, {.kind = Kind::compare, .operands = {sought, number(item)}, .relation = Relation::equal}));
    }
    return emit(node, std::move(step));
  }

  std::size_t call(const Node& node) {
    const Node& callee = node.operands[0];
    const std::span<const Node> arguments = std::span(node.operands).subspan(1);
    if (is_name(callee, "pods")) {
      return pod_count(node, arguments);
    }
    constexpr std::array<std::string_view, 3> methods{"startsWith", "endsWith", "contains"};
    constexpr std::array<std::string_view, 3> functions{"has", "quantity", "pods"};
    const bool is_method = callee.op == Op::select;
    const Node& name = is_method ? callee.operands[1] : callee;
    const auto& known = is_method ? methods : functions;
    const auto* found = std::ranges::find(known, name.op == Op::name ? name.text : "");
    if (found == known.end()) {
      refuse(name, fmt::format("there is no such function; there are {}", fmt::join(known, ", ")));
    }
    if (arguments.size() != 1) {
      refuse(name, fmt::format("{} takes one argument", *found));
    }
    if (is_method) {
      const auto kind = static_cast<Kind>(index(Kind::starts_with) + static_cast<std::size_t>(found - known.begin()));
      return label_test(callee.operands[0], kind, {text_of(arguments[0])});
    }
    return *found == "has" ? presence(arguments[0]) : quantity(arguments[0]);
  }

  std::size_t presence(const Node& subject) {
    if (place_of(subject)) {
      return label_test(subject, Kind::present, {});
    }
    const std::size_t step = number(subject);  // Only a missing number differs from itself.
    return emit(subject, {.kind = Kind::compare, .operands = {step, step}, .relation = Relation::equal});
  }

  std::size_t quantity(const Node& argument) {
    const Result<api::Quantity> amount = api::Quantity::parse(text_of(argument));
    if (!amount) {
      refuse(argument, amount.error().message);
    }
    const bool is_whole = *amount == api::Quantity::from_units(amount->units());
    return constant(argument,
                    is_whole ? static_cast<double>(amount->units()) : static_cast<double>(amount->millis()) / 1000);
  }

  std::size_t pod_count(const Node& node, std::span<const Node> arguments) {
    std::optional<Place> place = arguments.empty() ? std::nullopt : place_of(arguments[0]);
    if (!place || arguments.size() < 2 || arguments.size() > 3) {
      refuse(node, "expected a domain, a selector and perhaps a namespace, as in pods(rack, 'app=web')");
    }
    if (is_name(arguments[0], "node") || is_name(arguments[0], "cluster")) {
      place->kind = place->name == "node" ? Place::Kind::node : Place::Kind::cluster;
    }
    const Result<api::Selector> selector = api::parse_selector(text_of(arguments[1]));
    if (!selector) {
      refuse(arguments[1], selector.error().message);
    }
    if (++pod_counts_ > most_pod_counts) {
      refuse(node, fmt::format("pods() is called more than {} times, which is the limit", most_pod_counts));
    }
    return emit(node, {.kind = Kind::pods,
                       .written = written(node),
                       .is_fixed = false,
                       .reads_pods = true,
                       .place = *place,
                       .texts = arguments.size() == 3 ? std::vector{text_of(arguments[2])} : std::vector<std::string>(),
                       .selector = *selector});
  }

  std::string_view source_;
  Program program_;
  std::size_t pod_counts_ = 0;
};

}  // namespace

Result<Program> compile(std::string_view source, Purpose purpose) {
  const auto failure = [&](const expr::Flaw& flaw) {
    return fail("{}: {}", purpose == Purpose::require ? api::annotation::require : api::annotation::prefer,
                flaw.locate(source));
  };
  const std::expected<Node, expr::Flaw> tree = expr::parse(source);
  if (!tree) {
    return failure(tree.error());
  }
  try {
    return Compiler(source).compile(*tree, purpose);
  } catch (const expr::Flaw& flaw) {
    return failure(flaw);
  }
}

}  // namespace berth::dtcl
