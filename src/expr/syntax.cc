#include "expr/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <tao/pegtl.hpp>

#include "base/text.h"

namespace berth::expr {
namespace {

namespace peg = tao::pegtl;
using Input = peg::memory_input<peg::tracking_mode::lazy>;

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80U; }

std::string unescaped(std::string_view quoted) {
  if (quoted.starts_with('r')) {
    return std::string(quoted.substr(2, quoted.size() - 3));
  }
  constexpr std::string_view letters = "nrt";
  std::string text;
  for (std::size_t at = 1; at + 1 < quoted.size(); ++at) {
    const bool is_escape = quoted[at] == '\\';
    const char letter = quoted[is_escape ? ++at : at];
    text += is_escape && letters.contains(letter) ? "\n\r\t"[letters.find(letter)] : letter;
  }
  return text;
}

/// The trees made so far. Each rule decides on its first token, so none is ever taken back. A Flaw is thrown.
class Builder {
 public:
  explicit Builder(std::string_view source) : source_(source) {}

  [[nodiscard]] std::size_t offset(const Input& in) const { return source_.size() - in.size(); }
  [[nodiscard]] std::size_t height() const { return stack_.size(); }
  void end_token(std::size_t offset) { token_end_ = offset; }
  Node result() && { return std::move(stack_.front()); }

  void enter(std::size_t offset) { check_depth(++nesting_, offset); }
  void leave() { --nesting_; }

  /// Makes one node of all the trees from `first` up.
  void reduce(Op op, std::size_t first, std::size_t begin) {
    Node node{.op = op, .begin = first < height() ? std::min(begin, stack_[first].begin) : begin, .end = token_end_};
    const auto from = stack_.begin() + static_cast<std::ptrdiff_t>(first);
    node.operands.assign(std::make_move_iterator(from), std::make_move_iterator(stack_.end()));
    stack_.erase(from, stack_.end());
    for (const Node& operand : node.operands) {
      node.depth = std::max(node.depth, operand.depth + 1);
    }
    check_depth(node.depth, begin);
    const std::string_view written = source_.substr(node.begin, node.end - node.begin);
    if (op == Op::number) {
      const std::optional<double> number = parse_number(written);
      node.number = number ? *number : throw Flaw{.offset = begin, .cause = "this number is out of range"};
    }
    if (op == Op::text || op == Op::name || op == Op::boolean || op == Op::number) {
      node.text = op == Op::text ? unescaped(written) : std::string(written);
    }
    stack_.push_back(std::move(node));
  }

  /// Has the last tree take in the parentheses around it.
  void widen(std::size_t begin) {
    stack_.back().begin = begin;
    stack_.back().end = token_end_;
  }

  [[noreturn]] void miss(std::size_t offset, std::string_view wanted) const {
    constexpr std::size_t most_shown = 20;
    constexpr auto habits = std::to_array<std::pair<std::string_view, std::string_view>>({{"=", "=="},
                                                                                          {"&", "&&"},
                                                                                          {"|", "||"},
                                                                                          {"and", "&&"},
                                                                                          {"or", "||"},
                                                                                          {"AND", "&&"},
                                                                                          {"OR", "||"},
                                                                                          {"not", "!(... in ...)"}});
    const std::string_view rest = source_.substr(offset);
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t\r\n'\"", 1));
    const auto* habit = std::ranges::find(habits, word, &std::pair<std::string_view, std::string_view>::first);
    const std::string found = rest.empty() ? "the end" : fmt::format("\"{:.{}}\"", printable(word), most_shown);
    throw Flaw{.offset = offset,
               .cause = fmt::format("expected {}, found {}{}", wanted, found,
                                    habit != habits.end() ? fmt::format("; did you mean {}?", habit->second) : "")};
  }

 private:
  static void check_depth(std::size_t depth, std::size_t offset) {
    if (depth > deepest) {
      throw Flaw{.offset = offset, .cause = fmt::format("nested more than {} deep, which is the limit", deepest)};
    }
  }

  std::string_view source_;
  std::vector<Node> stack_;
  std::size_t token_end_ = 0;
  std::size_t nesting_ = 0;
};

// Rules that also drive the Builder. `Step::run` is given a function that matches `Rules`.
template <typename Step, typename... Rules>
struct Around {
  using rule_t = Around;
  using subs_t = peg::type_list<peg::seq<Rules...>>;

  template <peg::apply_mode A, peg::rewind_mode, template <typename...> class Action,
            template <typename...> class Control>
  static bool match(Input& in, Builder& builder) {
    return Step::run(builder, builder.offset(in), [&] {
      return Control<peg::seq<Rules...>>::template match<A, peg::rewind_mode::required, Action, Control>(in, builder);
    });
  }
};

template <Op op, std::size_t earlier>
struct Reduce {
  static bool run(Builder& builder, std::size_t begin, const auto& match) {
    const std::size_t first = builder.height() - earlier;
    const bool matches = match();
    matches ? builder.reduce(op, first, begin) : void();
    return matches;
  }
};

struct Widen {
  static bool run(Builder& builder, std::size_t begin, const auto& match) {
    const bool matches = match();
    matches ? builder.widen(begin) : void();
    return matches;
  }
};

struct Nest {
  static bool run(Builder& builder, std::size_t begin, const auto& match) {
    builder.enter(begin);
    const bool matches = match();
    builder.leave();
    return matches;
  }
};

struct EndToken {
  static bool run(Builder& builder, std::size_t here, const auto& /*match*/) {
    builder.end_token(here);
    return true;
  }
};

template <const std::string_view& wanted>
struct Insist {
  static bool run(Builder& builder, std::size_t begin, const auto& match) {
    if (!match()) {
      builder.miss(begin, wanted);
    }
    return true;
  }
};

constexpr std::string_view a_value = "a value";
constexpr std::string_view a_name = "a name";
constexpr std::string_view a_colon = "\":\"";
constexpr std::string_view a_quote = "a closing quote";
constexpr std::string_view an_escape = R"(one of \ ' " n r t after the backslash)";
constexpr std::string_view a_parenthesis = "an operator or \")\"";
constexpr std::string_view a_bracket = "an operator or \"]\"";
constexpr std::string_view an_operator = "an operator";
constexpr std::string_view no_unit = "a plain number, or an amount such as quantity('4Gi')";

template <const std::string_view& wanted, typename... Rules>
using Expect = Around<Insist<wanted>, Rules...>;
/// A node whose operands are what `Rules` make, after this many `earlier` trees.
template <Op op, std::size_t earlier, typename... Rules>
using Make = Around<Reduce<op, earlier>, Rules...>;

struct Space : peg::star<peg::sor<peg::space, peg::seq<peg::two<'/'>, peg::until<peg::eolf>>>> {};
template <typename... Rules>
struct Token : peg::seq<Rules..., Around<EndToken, peg::success>, Space> {};
template <char... letters>
using Sign = Token<peg::string<letters...>>;

struct Digits : peg::plus<peg::digit> {};
struct Numeral : peg::seq<Digits, peg::opt<peg::one<'.'>, Digits>,
                          peg::opt<peg::one<'e', 'E'>, peg::opt<peg::one<'+', '-'>>, Digits>,
                          Expect<no_unit, peg::not_at<peg::identifier_other>>> {};
struct Escape : peg::seq<peg::one<'\\'>, Expect<an_escape, peg::one<'\\', '\'', '"', 'n', 'r', 't'>>> {};
template <char quote>
struct Quoted : peg::seq<peg::one<quote>, peg::star<peg::sor<Escape, peg::not_one<quote, '\n', '\r'>>>,
                         Expect<a_quote, peg::one<quote>>> {};
template <char quote>
struct Raw
    : peg::seq<peg::string<'r', quote>, peg::star<peg::not_one<quote, '\n', '\r'>>, Expect<a_quote, peg::one<quote>>> {
};
struct Truth : peg::sor<peg::keyword<'t', 'r', 'u', 'e'>, peg::keyword<'f', 'a', 'l', 's', 'e'>> {};
struct Name : Make<Op::name, 0, Token<peg::identifier>> {};

struct Expression;
struct Value : Expect<a_value, Expression> {};
struct Values : peg::opt<Expression, peg::star<Sign<','>, Expression>, peg::opt<Sign<','>>> {};
struct Primary : peg::sor<Make<Op::number, 0, Token<Numeral>>,
                          Make<Op::text, 0, Token<peg::sor<Quoted<'\''>, Quoted<'"'>, Raw<'\''>, Raw<'"'>>>>,
                          Make<Op::boolean, 0, Token<Truth>>, Name,
                          Make<Op::list, 0, Sign<'['>, Values, Expect<a_bracket, Sign<']'>>>,
                          Around<Widen, Sign<'('>, Value, Expect<a_parenthesis, Sign<')'>>>> {};
struct Member
    : peg::seq<Primary, peg::star<peg::sor<Make<Op::maybe_select, 1, Sign<'.', '?'>, Expect<a_name, Name>>,
                                           Make<Op::select, 1, Sign<'.'>, Expect<a_name, Name>>,
                                           Make<Op::index, 1, Sign<'['>, Value, Expect<a_bracket, Sign<']'>>>,
                                           Make<Op::call, 1, Sign<'('>, Values, Expect<a_parenthesis, Sign<')'>>>>>> {};
struct Unary : peg::sor<Make<Op::logical_not, 0, Sign<'!'>, Around<Nest, Expect<a_value, Unary>>>,
                        Make<Op::negate, 0, Sign<'-'>, Around<Nest, Expect<a_value, Unary>>>, Member> {};

template <Op op, typename Operator, typename Right>
using Infix = Make<op, 1, Operator, Expect<a_value, Right>>;
template <Op op, typename Operator, typename Part>
using Chain = peg::seq<Part, peg::opt<Make<op, 1, peg::plus<Operator, Expect<a_value, Part>>>>>;

struct Product
    : peg::seq<Unary, peg::star<peg::sor<Infix<Op::multiply, Sign<'*'>, Unary>, Infix<Op::divide, Sign<'/'>, Unary>,
                                         Infix<Op::remainder, Sign<'%'>, Unary>>>> {};
struct Sum
    : peg::seq<Product,
               peg::star<peg::sor<Infix<Op::add, Sign<'+'>, Product>, Infix<Op::subtract, Sign<'-'>, Product>>>> {};
struct Relation
    : peg::seq<Sum, peg::star<peg::sor<Infix<Op::at_most, Sign<'<', '='>, Sum>, Infix<Op::less, Sign<'<'>, Sum>,
                                       Infix<Op::at_least, Sign<'>', '='>, Sum>, Infix<Op::greater, Sign<'>'>, Sum>,
                                       Infix<Op::equal, Sign<'=', '='>, Sum>, Infix<Op::unequal, Sign<'!', '='>, Sum>,
                                       Infix<Op::in, Token<peg::keyword<'i', 'n'>>, Sum>>>> {};
struct Conjunction : Chain<Op::logical_and, Sign<'&', '&'>, Relation> {};
struct Disjunction : Chain<Op::logical_or, Sign<'|', '|'>, Conjunction> {};
struct Expression : Around<Nest, Disjunction,
                           peg::opt<Make<Op::conditional, 1, Sign<'?'>, Expect<a_value, Disjunction>,
                                         Expect<a_colon, Sign<':'>>, Value>>> {};
struct Whole : peg::seq<Space, Value, Expect<an_operator, peg::eof>> {};

}  // namespace

std::string Flaw::locate(std::string_view source) const {
  const std::string_view before = source.substr(0, offset);
  const std::ptrdiff_t column = 1 + std::ranges::count_if(before.substr(before.rfind('\n') + 1), starts_character);
  const bool has_lines = source.substr(0, std::max(offset, source.find_last_not_of('\n'))).contains('\n');
  return fmt::format("{}column {}: {}", has_lines ? fmt::format("line {}, ", 1 + std::ranges::count(before, '\n')) : "",
                     column, cause);
}

std::expected<Node, Flaw> parse(std::string_view source, std::size_t longest) {
  if (source.size() > longest) {
    return std::unexpected(
        Flaw{.offset = longest, .cause = fmt::format("longer than {} bytes, which is the limit", longest)});
  }
  // A block in YAML ends in a line break, and a flaw at the end is not to be put on the line after.
  source = source.substr(0, source.find_last_not_of(" \t\r\n") + 1);
  Builder builder(source);
  try {
    Input in(source.data(), source.size(), "");
    peg::parse<Whole>(in, builder);
  } catch (const Flaw& flaw) {
    return std::unexpected(flaw);
  }
  return std::move(builder).result();
}

}  // namespace berth::expr
