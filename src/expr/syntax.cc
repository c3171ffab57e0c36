#include "expr/syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/text.h"

namespace berth::expr {
namespace {

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view word_characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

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

struct Infix {
  std::string_view sign;
  Op op;
};

/// A sign comes before those that it begins with.
constexpr auto relations = std::to_array<Infix>({{"<=", Op::at_most},
                                                 {"<", Op::less},
                                                 {">=", Op::at_least},
                                                 {">", Op::greater},
                                                 {"==", Op::equal},
                                                 {"!=", Op::unequal},
                                                 {"in", Op::in}});
constexpr auto sums = std::to_array<Infix>({{"+", Op::add}, {"-", Op::subtract}});
constexpr auto products = std::to_array<Infix>({{"*", Op::multiply}, {"/", Op::divide}, {"%", Op::remainder}});

/// By recursive descent: each rule decides on its first token. A Flaw is thrown.
class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source) { skip_space(); }

  Node whole() {
    Node tree = expression();
    if (at_ < source_.size()) {
      miss("an operator");
    }
    return tree;
  }

 private:
  using Rule = Node (Parser::*)();

  Node expression() {
    check_depth(++nesting_, at_);
    Node tree = disjunction();
    if (const std::size_t sign = at_; take("?")) {
      Node chosen = disjunction();
      expect(":", "\":\"");
      Node otherwise = expression();
      tree = make(Op::conditional, sign, list_of(std::move(tree), std::move(chosen), std::move(otherwise)));
    }
    --nesting_;
    return tree;
  }

  Node disjunction() { return chain("||", Op::logical_or, &Parser::conjunction); }
  Node conjunction() { return chain("&&", Op::logical_and, &Parser::relation); }
  Node relation() { return fold(relations, &Parser::sum); }
  Node sum() { return fold(sums, &Parser::product); }
  Node product() { return fold(products, &Parser::unary); }

  Node chain(std::string_view sign, Op op, Rule part) {
    std::vector<Node> parts = list_of((this->*part)());
    const std::size_t first_sign = at_;
    while (take(sign)) {
      parts.push_back((this->*part)());
    }
    return parts.size() == 1 ? std::move(parts.front()) : make(op, first_sign, std::move(parts));
  }

  Node fold(std::span<const Infix> operators, Rule part) {
    Node tree = (this->*part)();
    while (true) {
      const std::size_t sign = at_;
      const auto found = std::ranges::find_if(operators, [&](const Infix& one) { return take(one.sign); });
      if (found == operators.end()) {
        return tree;
      }
      Node right = (this->*part)();
      tree = make(found->op, sign, list_of(std::move(tree), std::move(right)));
    }
  }

  Node unary() {
    const std::size_t sign = at_;
    if (!take("!") && !take("-")) {
      return member();
    }
    check_depth(++nesting_, at_);
    Node operand = unary();
    --nesting_;
    return make(source_[sign] == '!' ? Op::logical_not : Op::negate, sign, list_of(std::move(operand)));
  }

  Node member() {
    Node tree = primary();
    for (std::size_t sign = at_; take(".?") || take(".") || take("[") || take("("); sign = at_) {
      std::vector<Node> operands = list_of(std::move(tree));
      Op op = Op::call;
      if (source_[sign] == '.') {
        op = source_.substr(sign).starts_with(".?") ? Op::maybe_select : Op::select;
        operands.push_back(name("a name"));
      } else if (source_[sign] == '[') {
        op = Op::index;
        operands.push_back(expression());
        close("]");
      } else {
        add_values(")", operands);
      }
      tree = make(op, sign, std::move(operands));
    }
    return tree;
  }

  Node primary() {
    const std::size_t begin = at_;
    if (is_at(decimal_digits)) {
      return number();
    }
    if (is_at("'\"") || rest().starts_with("r'") || rest().starts_with("r\"")) {
      return text();
    }
    if (take("true") || take("false")) {
      return leaf(Op::boolean, begin);
    }
    if (take("[")) {
      std::vector<Node> items;
      add_values("]", items);
      return make(Op::list, begin, std::move(items));
    }
    if (!take("(")) {
      return name("a value");
    }
    Node inner = expression();
    close(")");
    inner.begin = begin;
    inner.end = token_end_;
    return inner;
  }

  /// Up to the closing sign, which a comma may precede.
  void add_values(std::string_view closing, std::vector<Node>& values) {
    for (bool is_open = true; is_open && is_at_value(); is_open = take(",")) {
      values.push_back(expression());
    }
    close(closing);
  }

  Node name(std::string_view wanted) {
    const std::size_t begin = at_;
    if (is_at(decimal_digits) || !skip(word_characters)) {
      miss(wanted);
    }
    end_token();
    return leaf(Op::name, begin);
  }

  Node number() {
    const std::size_t begin = at_;
    skip(decimal_digits);
    skip_number_part(".", "");
    skip_number_part("eE", "+-");
    if (is_at(word_characters)) {
      miss("a plain number, or an amount such as quantity('4Gi')");
    }
    end_token();
    Node node = leaf(Op::number, begin);
    const std::optional<double> value = parse_number(node.text);
    node.number = value ? *value : throw Flaw{.offset = begin, .cause = "this number is out of range"};
    return node;
  }

  /// One of `marks`, perhaps one of `signs`, and digits; or else nothing.
  void skip_number_part(std::string_view marks, std::string_view signs) {
    if (const std::size_t before = at_; is_at(marks)) {
      ++at_;
      at_ += is_at(signs) ? 1U : 0U;
      at_ = skip(decimal_digits) ? at_ : before;
    }
  }

  Node text() {
    const std::size_t begin = at_;
    const bool is_raw = is_at("r");
    at_ += is_raw ? 1U : 0U;
    const char quote = source_[at_++];
    for (; !rest().starts_with(quote); ++at_) {
      if (rest().empty() || is_at("\n\r")) {
        miss("a closing quote");
      }
      if (!is_raw && is_at("\\")) {
        ++at_;
        if (!is_at(R"(\'"nrt)")) {
          miss(R"(one of \ ' " n r t after the backslash)");
        }
      }
    }
    ++at_;
    end_token();
    Node node = leaf(Op::text, begin);
    node.text = unescaped(node.text);
    return node;
  }

  [[nodiscard]] std::string_view rest() const { return source_.substr(at_); }
  [[nodiscard]] bool is_at(std::string_view letters) const { return !rest().empty() && letters.contains(source_[at_]); }
  [[nodiscard]] bool is_at_value() const { return is_at(word_characters) || is_at("'\"[(!-"); }

  /// Whether there were any.
  bool skip(std::string_view letters) {
    const std::size_t before = std::exchange(at_, std::min(source_.find_first_not_of(letters, at_), source_.size()));
    return at_ != before;
  }

  void skip_space() {
    constexpr std::string_view space = " \t\r\n\v\f";
    for (skip(space); rest().starts_with("//"); skip(space)) {
      at_ = std::min(source_.find('\n', at_), source_.size());
    }
  }

  void end_token() {
    token_end_ = at_;
    skip_space();
  }

  /// A sign, or a whole word.
  bool take(std::string_view token) {
    const bool is_word = word_characters.contains(token.front());
    if (is_word ? rest().substr(0, rest().find_first_not_of(word_characters)) != token : !rest().starts_with(token)) {
      return false;
    }
    at_ += token.size();
    end_token();
    return true;
  }

  void expect(std::string_view token, std::string_view wanted) {
    if (!take(token)) {
      miss(wanted);
    }
  }

  void close(std::string_view sign) { expect(sign, sign == ")" ? "an operator or \")\"" : "an operator or \"]\""); }

  template <typename... Nodes>
  static std::vector<Node> list_of(Nodes... nodes) {
    std::vector<Node> list;
    (list.push_back(std::move(nodes)), ...);
    return list;
  }

  /// Of the token that has just been read.
  [[nodiscard]] Node leaf(Op op, std::size_t begin) const {
    return {
        .op = op, .begin = begin, .end = token_end_, .text = std::string(source_.substr(begin, token_end_ - begin))};
  }

  /// It ends with the token that has just been read. `sign` is where its operator is.
  [[nodiscard]] Node make(Op op, std::size_t sign, std::vector<Node> operands) const {
    Node node{.op = op, .begin = sign, .end = token_end_, .operands = std::move(operands)};
    for (const Node& operand : node.operands) {
      node.begin = std::min(node.begin, operand.begin);
      node.depth = std::max(node.depth, operand.depth + 1);
    }
    check_depth(node.depth, sign);
    return node;
  }

  [[noreturn]] void miss(std::string_view wanted) const {
    constexpr std::size_t most_shown = 20;
    constexpr auto habits = std::to_array<std::pair<std::string_view, std::string_view>>({{"=", "=="},
                                                                                          {"&", "&&"},
                                                                                          {"|", "||"},
                                                                                          {"and", "&&"},
                                                                                          {"or", "||"},
                                                                                          {"AND", "&&"},
                                                                                          {"OR", "||"},
                                                                                          {"not", "!(... in ...)"}});
    const std::string_view word = rest().substr(0, rest().find_first_of(" \t\r\n'\"", 1));
    const auto* habit = std::ranges::find(habits, word, &std::pair<std::string_view, std::string_view>::first);
    const std::string found = rest().empty() ? "the end" : fmt::format("\"{:.{}}\"", printable(word), most_shown);
    throw Flaw{.offset = at_,
               .cause = fmt::format("expected {}, found {}{}", wanted, found,
                                    habit != habits.end() ? fmt::format("; did you mean {}?", habit->second) : "")};
  }

  static void check_depth(std::size_t depth, std::size_t offset) {
    if (depth > deepest) {
      throw Flaw{.offset = offset, .cause = fmt::format("nested more than {} deep, which is the limit", deepest)};
    }
  }

  std::string_view source_;
  std::size_t at_ = 0;  ///< Where the next token begins.
  std::size_t token_end_ = 0;
  std::size_t nesting_ = 0;
};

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
  try {
    return Parser(source).whole();
  } catch (const Flaw& flaw) {
    return std::unexpected(flaw);
  }
}

}  // namespace berth::expr
