#include "plugins/dynamic_resources/selector.h"

#include <algorithm>

#include "base/text.h"

namespace berth::plugins::devices {
namespace {

using expr::Node;
using expr::Op;

/// A call, taken apart. Some only look like one, and do not evaluate their arguments.
struct Form {
  enum class Kind : std::uint8_t { function, has, bind, loop };

  explicit Form(const Node& call) : arguments(std::span(call.operands).subspan(1)) {
    const Node& callee = call.operands.front();
    receiver = callee.op == Op::select ? callee.operands.data() : nullptr;
    name = receiver != nullptr ? std::string_view(callee.operands[1].text) : callee.text;
    const bool has_variable = receiver != nullptr && !arguments.empty() && arguments.front().op == Op::name;
    const bool is_loop = name == "all" || name == "exists" || name == "exists_one" || name == "filter" || name == "map";
    if (name == "has" && receiver == nullptr && arguments.size() == 1 && arguments.front().op == Op::select) {
      kind = Kind::has;
    } else if (name == "bind" && has_variable && receiver->text == "cel" && arguments.size() == 3) {
      kind = Kind::bind;
    } else if (is_loop && has_variable && arguments.size() == 2) {
      kind = Kind::loop;
    }
  }

  Kind kind = Kind::function;
  std::string_view name;
  const Node* receiver = nullptr;
  std::span<const Node> arguments;
};

bool is_whole(const Node& number) { return number.text.find_first_of(".eE") == std::string::npos; }

class Checker {
 public:
  std::optional<expr::Flaw> flaw;

  void check(const Node& node) {
    if (node.op == Op::call) {
      check_call(node);
    } else if (node.op == Op::select || node.op == Op::maybe_select) {
      check(node.operands.front());
    } else if (node.op == Op::name && std::ranges::count(names_, node.text) == 0) {
      refuse(node, fmt::format("berth does not know the name {:.64}", node.text));
    } else if (node.op == Op::number && is_whole(node) && !parse_integer(node.text)) {
      refuse(node, "this number is out of range");
    } else {
      std::ranges::for_each(node.operands, [&](const Node& operand) { check(operand); });
    }
  }

 private:
  void refuse(const Node& node, std::string cause) {
    flaw = flaw.value_or(expr::Flaw{.offset = node.begin, .cause = std::move(cause)});
  }

  void check_call(const Node& node) {
    const Form form(node);
    const bool is_method = form.receiver != nullptr;
    if (form.kind == Form::Kind::bind || form.kind == Form::Kind::loop) {
      check(form.kind == Form::Kind::bind ? form.arguments[1] : *form.receiver);
      names_.push_back(form.arguments.front().text);
      check(form.arguments.back());
      names_.pop_back();
      return;
    }
    if (is_method) {
      check(*form.receiver);
    }
    if (form.kind == Form::Kind::function &&
        !is_function(form.name, is_method, form.arguments.size() + (is_method ? 1 : 0))) {
      refuse(
          is_method ? node.operands.front().operands[1] : node,
          fmt::format("berth does not know {:.64}() with {}", form.name, counted(form.arguments.size(), "argument")));
    }
    std::ranges::for_each(form.arguments, [&](const Node& argument) { check(argument); });
  }

  std::vector<std::string_view> names_{"device"};
};

/// What `&&`, `||`, all() and exists() share: one decisive answer outvotes any error.
struct Vote {
  bool decisive;
  Result<Value> outcome = !decisive;

  /// Returns whether that settles it.
  bool cast(const Result<bool>& answer) {
    if (answer == decisive) {
      outcome = decisive;
    } else if (!answer && outcome) {
      outcome = std::unexpected(answer.error());
    }
    return answer == decisive;
  }
};

class Evaluation {
 public:
  Evaluation(Place device, Patterns& patterns) : patterns_(patterns) {
    scope_.emplace_back("device", Value(std::move(device)));
  }

  [[nodiscard]] bool is_exhausted() const { return work_ > most_work; }

  Result<bool> truth(const Node& node) {
    const Result<Value> found = value(node);
    BERTH_TRY(found);
    return found->as<bool>() != nullptr ? Result<bool>(*found->as<bool>()) : no_overload();
  }

 private:
  static constexpr std::size_t most_work = 100'000;

  Result<Value> value(const Node& node) {
    Result<Value> found = is_exhausted() ? no_overload() : evaluate(node);
    const auto* text = found ? found->as<std::string>() : nullptr;
    const auto* list = found ? found->as<List>() : nullptr;
    work_ += 1 + (text != nullptr ? text->size() / 16 : 0) + (list != nullptr ? list->items->size() : 0);
    return found;
  }

  Result<std::vector<Value>> values(std::span<const Node> nodes, const Node* first = nullptr) {
    std::vector<Value> all;
    for (std::size_t position = first != nullptr ? 0 : 1; position <= nodes.size(); ++position) {
      Result<Value> one = value(position == 0 ? *first : nodes[position - 1]);
      BERTH_TRY(one);
      all.push_back(std::move(*one));
    }
    return all;
  }

  Result<Value> evaluate(const Node& node) {
    switch (node.op) {
      case Op::boolean:
        return node.text == "true";
      case Op::number:
        return is_whole(node) ? Value(parse_integer(node.text).value_or(0)) : Value(node.number);
      case Op::text:
        return node.text;
      case Op::name:
        return std::find_if(scope_.rbegin(), scope_.rend(), [&](const auto& one) { return one.first == node.text; })
            ->second;
      case Op::select:
      case Op::maybe_select:
        return select(node);
      case Op::call:
        return call(Form(node));
      case Op::logical_and:
      case Op::logical_or:
        return poll(node);
      case Op::logical_not:
      case Op::conditional:
        return branch(node);
      default:
        return operate(node);
    }
  }

  Result<Value> poll(const Node& node) {
    Vote vote{.decisive = node.op == Op::logical_or};
    std::ignore = std::ranges::any_of(node.operands, [&](const Node& operand) { return vote.cast(truth(operand)); });
    return vote.outcome;
  }

  Result<Value> branch(const Node& node) {
    const Result<bool> holds = truth(node.operands.front());
    BERTH_TRY(holds);
    return node.op == Op::logical_not ? Result<Value>(!*holds) : value(node.operands[*holds ? 1 : 2]);
  }

  Result<Value> operate(const Node& node) {
    Result<std::vector<Value>> operands = values(node.operands);
    BERTH_TRY(operands);
    if (node.op == Op::list) {
      return list_of(std::move(*operands));
    }
    const Value& left = operands->front();
    if (node.op == Op::negate) {
      return combine(Op::multiply, left.as<double>() != nullptr ? Value(-1.0) : Value(std::int64_t{-1}), left);
    }
    return node.op == Op::index ? index_into(left, operands->back()) : combine(node.op, left, operands->back());
  }

  Result<Value> select(const Node& node) {
    const Result<Value> holder = value(node.operands.front());
    BERTH_TRY(holder);
    const auto* maybe = holder->as<Maybe>();
    const std::string& key = node.operands[1].text;
    if (node.op == Op::select && maybe == nullptr) {
      return index_into(*holder, key);
    }
    if (maybe != nullptr && !maybe->value) {
      return Maybe();
    }
    const auto member = member_of(maybe != nullptr ? *maybe->value : *holder, key);
    BERTH_TRY(member);
    const std::optional<Value>& found = *member;
    return Maybe{found ? std::make_shared<const Value>(*found) : nullptr};
  }

  Result<Value> has(const Node& selection) {
    const Result<Value> holder = value(selection.operands.front());
    BERTH_TRY(holder);
    const auto member = holder->as<Place>() != nullptr ? member_of(*holder, selection.operands[1].text) : no_overload();
    BERTH_TRY(member);
    return member->has_value();
  }

  /// The form's last argument, with its variable bound. An error in that counts only where it is used.
  Result<Value> body(const Form& form, Result<Value> bound) {
    scope_.emplace_back(form.arguments.front().text, std::move(bound));
    Result<Value> found = value(form.arguments.back());
    scope_.pop_back();
    return found;
  }

  Result<bool> test(const Form& form, const Value& item) {
    const Result<Value> found = body(form, item);
    BERTH_TRY(found);
    return found->as<bool>() != nullptr ? Result<bool>(*found->as<bool>()) : no_overload();
  }

  Result<Value> loop(const Form& form, const std::vector<Value>& items) {
    if (form.name == "all" || form.name == "exists") {
      Vote vote{.decisive = form.name == "exists"};
      std::ignore = std::ranges::any_of(items, [&](const Value& item) { return vote.cast(test(form, item)); });
      return vote.outcome;
    }
    std::vector<Value> kept;
    for (const Value& item : items) {
      const Result<bool> is_kept = form.name == "map" ? true : test(form, item);
      BERTH_TRY(is_kept);
      const Result<Value> made = form.name == "map" ? body(form, item) : item;
      BERTH_TRY(made);
      kept.insert(kept.end(), *is_kept ? 1 : 0, *made);
    }
    return form.name == "exists_one" ? Result<Value>(kept.size() == 1) : list_of(std::move(kept));
  }

  Result<Value> call(const Form& form) {
    if (form.kind == Form::Kind::has || form.kind == Form::Kind::bind) {
      return form.kind == Form::Kind::has ? has(form.arguments.front()) : body(form, value(form.arguments[1]));
    }
    const auto arguments =
        values(form.kind == Form::Kind::loop ? std::span<const Node>() : form.arguments, form.receiver);
    BERTH_TRY(arguments);
    if (form.kind == Form::Kind::function) {
      return call_function(form.name, form.receiver != nullptr, {.arguments = *arguments, .patterns = patterns_});
    }
    const Result<List> list = elements_of(arguments->front());
    BERTH_TRY(list);
    return loop(form, *list->items);
  }

  Patterns& patterns_;
  std::vector<std::pair<std::string_view, Result<Value>>> scope_;
  std::size_t work_ = 0;
};

}  // namespace

Result<Selector> Selector::compile(const std::string& source) {
  constexpr std::size_t api_servers_limit = std::size_t{10} << 10U;
  auto tree = expr::parse(source, api_servers_limit);
  if (!tree) {
    return fail("{}", tree.error().locate(source));
  }
  Checker checker;
  checker.check(*tree);
  return checker.flaw ? fail("{}", checker.flaw->locate(source)) : Result<Selector>(Selector(std::move(*tree)));
}

Result<bool> Selector::matches(const std::string& driver, const api::Device& device) const {
  Evaluation evaluation({.driver = &driver, .device = &device}, patterns_);
  Result<bool> answer = evaluation.truth(tree_);
  return evaluation.is_exhausted() ? fail("it takes more work than berth allows") : answer;
}

}  // namespace berth::plugins::devices
