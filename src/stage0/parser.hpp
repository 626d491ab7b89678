// Parses the subset of twill in which std/compiler is written. Annotations are read and dropped.
#pragma once

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "lexer.hpp"

namespace twill::stage0 {

/// Beside each form: what its token is; its parts.
enum class Form {
  Nothing,   ///< unit, or a declaration that only types need
  Literal,   ///< a number, a string, `true` or `false`
  Name,      ///< as a pattern, it binds
  List,      ///< `[`; the items
  Record,    ///< `{`; a Field for each, whose part is the value
  Field,     ///< the field's name; the record
  Index,     ///< `[`; the sequence, the index
  Slice,     ///< `[`; the sequence, two bounds
  Call,      ///< `(`; the callee, the arguments
  Try,       ///< `?`; the operand
  Negate,    ///< `-`; the operand
  Not,       ///< `not`; the operand
  Binary,    ///< the operator; two operands
  Block,     ///< `{`; the statements
  If,        ///< `if`; the condition, two branches
  Match,     ///< `match`; the subject, the Arms
  Arm,       ///< `=>`; the pattern, the guard, the body
  Case,      ///< the case's name; its payload, if it has one
  Lambda,    ///< `fn`; the parameters, the body
  Function,  ///< its name; likewise
  Let,       ///< the variable; the value
  Assign,    ///< `=`; the target, the value
  While,     ///< `while`; the condition, the body
  For,       ///< the variable; the sequence, the body
  Return,    ///< `return`; the value
  Break,
  Continue,
  Import,  ///< the path; the alias, if there is one
  Enum,    ///< its name; the Cases
};

struct Node {
  template <class... Parts>
  Node(Form form, const Token& token, Parts... nodes) : form(form), token(&token) {
    (parts.push_back(std::move(nodes)), ...);
  }

  std::string_view text() const { return token->text; }
  const Node& operator[](std::size_t index) const { return parts[index]; }

  Form form;
  const Token* token;
  std::vector<Node> parts;
};

class Parser {
 public:
  /// The tree refers to the tokens.
  explicit Parser(const std::vector<Token>& tokens) : next_(tokens.data()) {}

  Node file() {
    if (!accept("mode") || !accept("systems")) reject(next_->at, "stage 0 compiles only `mode systems` files");
    return statements(*next_, "");
  }

 private:
  /// What surrounds the place, which decides where a line break ends an expression and what `{}` means.
  struct Context {
    bool is_grouped = false;
    bool in_head = false;
    int statement_column = 1;
  };

  bool at(std::string_view text) const { return next_->text == text; }
  const Token& take() { return *next_++; }
  bool accept(std::string_view text) { return at(text) && ++next_ != nullptr; }
  const Token& expect(std::string_view text) { return at(text) ? take() : unexpected(text); }
  const Token& name() { return next_->kind == TokenKind::Name ? take() : unexpected("a name"); }
  const Token& word() { return next_->kind == TokenKind::Keyword ? take() : name(); }
  Node nothing() const { return {Form::Nothing, *next_}; }

  [[noreturn]] const Token& unexpected(std::string_view wanted) const {
    reject(next_->at, "expected ", wanted, ", found `", next_->text, "`");
  }

  template <class Parse>
  Node within(Context context, Parse parse) {
    std::swap(context_, context);
    Node result = parse();
    context_ = context;
    return result;
  }

  /// Adds what `item` parses, up to the closing bracket.
  Node list(Node node, std::string_view closing, Node (Parser::*item)()) {
    return within({.is_grouped = true}, [&] {
      while (!accept(closing)) {
        node.parts.push_back((this->*item)());
        if (!at(closing)) expect(",");
      }
      return std::move(node);
    });
  }

  Node statements(const Token& opening, std::string_view closing) {
    Node block(Form::Block, opening);
    while (!at(closing)) {
      if (accept(";")) continue;
      block.parts.push_back(within({.statement_column = next_->at.column}, [&] { return statement(); }));
    }
    return block;
  }

  Node block() {
    Node result = statements(expect("{"), "}");
    take();
    return result;
  }

  Node statement() {
    if (accept("let")) return let();
    if (at("fn") && next_[1].text != "(") return take(), function(Form::Function, name());
    if (at("while")) return Node{Form::While, take(), head(), block()};
    if (accept("for")) return for_loop();
    if (at("return")) return return_statement(take());
    if (at("break")) return {Form::Break, take()};
    if (at("continue")) return {Form::Continue, take()};
    if (accept("import")) return import();
    if (accept("struct")) return declaration(Form::Nothing, &Parser::typed_name);
    if (accept("enum")) return declaration(Form::Enum, &Parser::enum_case);
    Node target = expression();
    return at("=") ? Node{Form::Assign, take(), std::move(target), expression()} : std::move(target);
  }

  Node let() {
    const Token& variable = *typed_name().token;
    expect("=");
    return {Form::Let, variable, expression()};
  }

  Node for_loop() {
    const Token& variable = name();
    expect("in");
    return Node{Form::For, variable, head(), block()};
  }

  Node return_statement(const Token& keyword) {
    const bool is_bare = at("}") || at(";") || at(",") || (next_->starts_line && next_->at.column <= keyword.at.column);
    return {Form::Return, keyword, is_bare ? nothing() : expression()};
  }

  Node import() {
    Node result(Form::Import, next_->kind == TokenKind::String ? take() : unexpected("a path"));
    if (!next_->starts_line && accept("as")) result.parts.emplace_back(Form::Name, name());
    return result;
  }

  Node declaration(Form form, Node (Parser::*member)()) {
    Node result(form, name());
    skip_type_arguments();
    expect("{");
    return list(std::move(result), "}", member);
  }

  Node enum_case() {
    Node result(Form::Case, name());
    return accept("(") ? list(std::move(result), ")", &Parser::type) : std::move(result);
  }

  Node function(Form form, const Token& token) {
    skip_type_arguments();
    expect("(");
    Node result = list({form, token}, ")", &Parser::typed_name);
    if (accept("->")) type();
    result.parts.push_back(accept("=") ? expression() : block());
    return result;
  }

  Node typed_name() {
    Node result(Form::Name, word());
    if (accept(":")) type();
    return result;
  }

  Node type() {
    if (accept("fn") || accept("Fn")) {
      list({Form::Nothing, expect("(")}, ")", &Parser::type);
      return accept("->") ? type() : nothing();
    }
    path();
    skip_type_arguments();
    return nothing();
  }

  void skip_type_arguments() {
    if (accept("[")) list(nothing(), "]", &Parser::type);
  }

  /// Gives the last of the names.
  const Token& path() {
    const Token& first = name();
    return accept(".") ? path() : first;
  }

  Node head() {
    return within({context_.is_grouped, true, context_.statement_column}, [&] { return expression(); });
  }

  Node expression() { return binary(1); }

  Node binary(int lowest_level) {
    Node left = unary();
    for (int level = infix_level(); level >= lowest_level; level = infix_level()) {
      left = Node{Form::Binary, take(), std::move(left), binary(level + 1)};
    }
    return left;
  }

  /// How tightly the next token binds as an operator. It is 0 if the token does not continue the expression.
  int infix_level() const {
    const bool could_begin = at("+") || at("-") || (next_->kind == TokenKind::Keyword && next_[1].text == "(");
    const bool is_set_in = context_.is_grouped || next_->at.column > context_.statement_column;
    if (next_->starts_line && could_begin && !is_set_in) return 0;
    if (at("or") || at("||")) return 1;
    if (at("and") || at("&&")) return 2;
    if (at("==") || at("!=")) return 3;
    if (at("<") || at("<=") || at(">") || at(">=")) return 4;
    if (at("+") || at("-") || at("bor") || at("xor")) return 5;
    return at("*") || at("/") || at("//") || at("%") || at("band") || at("shl") || at("shr") ? 6 : 0;
  }

  Node unary() {
    if (at("-")) return Node{Form::Negate, take(), unary()};
    if (at("not") || at("!")) return Node{Form::Not, take(), unary()};
    return postfix(primary());
  }

  Node postfix(Node node) {
    if (accept(".")) return postfix(Node{Form::Field, word(), std::move(node)});
    if (at("?")) return postfix(Node{Form::Try, take(), std::move(node)});
    if (next_->starts_line) return node;
    if (at("(")) return postfix(list(Node{Form::Call, take(), std::move(node)}, ")", &Parser::expression));
    if (at("[")) return postfix(within({.is_grouped = true}, [&] { return subscript(std::move(node)); }));
    return is_path(node) && at_struct_fields() ? postfix(record()) : std::move(node);
  }

  Node subscript(Node sequence) {
    Node result{Form::Index, take(), std::move(sequence), at(":") ? nothing() : expression()};
    if (accept(":")) {
      result.form = Form::Slice;
      result.parts.push_back(at("]") ? nothing() : expression());
    }
    expect("]");
    return result;
  }

  static bool is_path(const Node& node) {
    return node.form == Form::Field ? is_path(node[0]) : node.form == Form::Name;
  }

  bool at_fields() const { return at("{") && next_[1].kind <= TokenKind::Keyword && next_[2].text == ":"; }
  bool at_empty_braces() const { return at("{") && next_[1].text == "}"; }
  bool at_struct_fields() const { return at_fields() || (at_empty_braces() && !context_.in_head); }

  Node record() { return list({Form::Record, take()}, "}", &Parser::field); }

  Node field() {
    const Token& label = word();
    expect(":");
    return {Form::Field, label, expression()};
  }

  bool at_literal() const {
    return next_->kind == TokenKind::Number || next_->kind == TokenKind::String || at("true") || at("false");
  }

  Node primary() {
    if (at_literal()) return {Form::Literal, take()};
    if (at("[")) return list({Form::List, take()}, "]", &Parser::expression);
    if (accept("(")) return parenthesised();
    if (at("{")) return at_fields() || at_empty_braces() ? record() : block();
    if (at("if")) return conditional();
    if (at("match")) return match();
    if (at("fn")) return function(Form::Lambda, take());
    if (at("band") || at("bor") || at("xor") || at("shl") || at("shr")) return {Form::Name, take()};
    return {Form::Name, next_->kind == TokenKind::Name ? take() : unexpected("an expression of stage 0's subset")};
  }

  Node parenthesised() {
    Node inner = at(")") ? nothing() : within({.is_grouped = true}, [&] { return expression(); });
    expect(")");
    return inner;
  }

  Node conditional() {
    Node result{Form::If, take(), head(), block(), nothing()};
    if (accept("else")) result.parts.back() = at("if") ? conditional() : block();
    return result;
  }

  Node match() {
    Node result{Form::Match, take(), head()};
    expect("{");
    return list(std::move(result), "}", &Parser::arm);
  }

  Node arm() {
    Node test = pattern();
    Node guard = accept("if") ? expression() : nothing();
    return Node{Form::Arm, expect("=>"), std::move(test), std::move(guard), statement()};
  }

  Node pattern() {
    if (at_literal() || at("-")) return at("-") ? Node{Form::Negate, take(), primary()} : primary();
    const Token& last = path();
    if (last.text[0] < 'A' || last.text[0] > 'Z') return {Form::Name, last};
    return accept("(") ? list({Form::Case, last}, ")", &Parser::pattern) : Node(Form::Case, last);
  }

  const Token* next_;
  Context context_;
};

}  // namespace twill::stage0
