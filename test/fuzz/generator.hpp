// Writes random programs from a grammar. The same seed gives the same program everywhere.
#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace twill::testing {

/// The choices for each symbol. `$X` stands for symbol X, a program is `$P`, and a symbol's first choice ends soonest.
using Grammar = std::map<char, std::vector<std::string_view>>;

/// Well-typed programs that end, and are in stage 0's subset: Integer, Float, Bool, Text, Array, Opt, Node, Statement.
inline const Grammar systems_grammar = {
    {'P', {R"(mode systems
enum Node { Leaf, Whole(I64), Real(F64), Wrap(Node) }
struct Box { n: I64, x: F64, flag: Bool, node: Node }
let total: I64 = 0
fn counted(n: I64) -> I64 { total = total + 1; n }
fn pick[T](first: Bool, a: T, b: T) -> T = if first { a } else { b }
fn twice(g: fn(I64) -> I64, n: I64) -> I64 = g(g(n))
fn step(i: I64, j: I64, f: F64, b: Bool, s: Str, xs: Arr[I64], box: Box) -> Opt[I64] {
  $S
  $S
  for k in range(3) { $L }
  $S
  Some($I)
}
let items: Arr[I64] = [3, 1, 4, 1]
let shared = Box { n: 1, x: 0.5, flag: true, node: Leaf }
for turn in range(300) { print(step(turn, $K, 0.25 * f64(turn), turn % 3 == 0, "ab", items, shared)) }
print(total, items, shared)
)"}},
    {'K', {"1", "0", "2", "7", "63", "(-1)", "255", "140737488355327", "0x7fffffffffffffff", "0x9e3779b97f4a7c15"}},
    {'I',
     {"i",
      "j",
      "$K",
      "box.n",
      "total",
      "len($T)",
      "len(xs)",
      "counted($I)",
      "($I + $I)",
      "($I - $I)",
      "($I * $I)",
      "($I / ($I bor 1))",
      "($I % ($I bor 1))",
      "($I / 8)",
      "($I % 7)",
      "(-$I)",
      "($I band $I)",
      "($I xor $I)",
      "($I shl ($I band 63))",
      "($I shr ($I band 63))",
      "$A[$I band 3]",
      "s[$I band 1]",
      "pick($B, $I, $I)",
      "(if $B { $I } else { $I })",
      "(match $O { Some(j) if $B => $I, Some(0) => 5, _ => $I })",
      "(match $N { Whole(i) => $I, Wrap(Whole(j)) => $I, Real(f) if $B => 1, Leaf => $I, _ => 2 })",
      "(match $I band 3 { 0 => $I, 1 => $I, _ => $I })",
      "twice(fn(i: I64) -> I64 = $I, $I)",
      "({ let j = $I; $I })"}},
    {'F',
     {"f", "1.5", "0.0", "1e300", "box.x", "f64($I)", "($F + $F)", "($F - $F)", "($F * $F)", "($F / $F)", "(-$F)",
      "($F * $F + $F)", "pick($B, $F, $F)", "(if $B { $F } else { $F })", "(match $N { Real(f) => $F, _ => $F })"}},
    {'B',
     {"b", "true", "false", "box.flag", "($I < $I)", "($I <= $I)", "($I > $I)", "($I == $I)", "($I != $I)", "($F < $F)",
      "($F >= $F)", "($F == $F)", "($T == $T)", "($T < $T)", "($N == $N)", "(not $B)", "($B and $B)", "($B or $B)"}},
    {'T',
     {"s", "\"xy\"", "str($I)", "str($B)", "($T + $T)", "pick($B, $T, $T)", "(match $T { \"ab\" => $T, _ => $T })"}},
    {'A', {"xs", "xs", "xs[:]", "pick($B, xs, xs[:])"}},
    {'O', {"Some(i)", "Some($I)", "(if $B { Some($I) } else { None })"}},
    {'N', {"Leaf", "box.node", "Whole($I)", "Real($F)", "Wrap(Whole($I))"}},
    {'S',
     {"i = $I",
      "j = $I",
      "f = $F",
      "b = $B",
      "s = (\"ab\" + $T)[:2]",
      "box.n = $I",
      "box.x = $F",
      "box.flag = $B",
      "box.node = $N",
      "xs[$I band 3] = $I",
      "total = $I",
      "print($I, $F, $B, $T)",
      "{ let i = $I; $S; $S }",
      "if $B { $S } else { $S }",
      "if $B { return Some($I) }",
      "{ let got = $O; j = got? }",
      "for i in xs { $L }",
      "for j in range($I band 3, 3) { $L; $L }",
      "{ let change = fn() { i = $I; f = $F }; $S; change(); change() }",
      "{ let w = 0; while w < 3 and $B { w = w + 1; $L } }"}},
    {'L', {"$S", "$S", "if $B { break }; $S", "if $B { continue }; $S"}},
};

/// Programs that parse, with no regard to kinds or shapes: Expression, Statement, Annotation, Dimension, Name.
inline const Grammar numeric_grammar = {
    {'P',
     {"unit m\nlet v = [1, 2, 3]\nlet w = ones(3, 2)\nlet n = 2\nfn g(v$A, n = 1)  = $E\n$S\n$S\n$S\nprint($E)\n"}},
    {'N', {"v", "w", "n"}},
    {'D', {"2", "3", "0", "1", "-1", "n", "len($E)"}},
    {'A', {"", "", ": [3]", ": [k]", ": [k, _]", ": []", ": m", ": I64", ": Tensor", ": Arr[F64]"}},
    {'O', {"+", "-", "*", "/", "//", "%", "^", "@", "<", "==", "and", "or"}},
    {'U', {"sum", "exp", "transpose", "shape", "tensor", "softmax", "sort", "cumsum", "argmax", "str", "g", "abs"}},
    {'G', {"grad", "jacobian", "hessian", "vmap", "value_and_grad"}},
    {'E',
     {"$N",
      "$N",
      "$N",
      "$D",
      "0.5",
      "\"a\"",
      "($E $O $E)",
      "($E $O $E)",
      "(-$E)",
      "$U($E)",
      "($E).$U()",
      "sum($E, $D)",
      "zeros($D, $D)",
      "reshape($E, $D, $D)",
      "concat([$E, $E], $D)",
      "[$E, $E]",
      "$N[$D]",
      "$N[$D:$D]",
      "$N[:, $D]",
      "$N[..., ::$D]",
      "({ a: $E, b: $E }).a",
      "(if $E { $E } else { $E })",
      "$G(fn($N$A) = $E)($E)",
      "g($E, n: $E)",
      "map(fn($N) = $E, $E)",
      "($E).to(f32)",
      "where($E, $E, $E)",
      "(match $E { 2 => $E, Some(v) => v, _ => $E })"}},
    {'S',
     {"$N = $E", "let $N$A = $E", "$N += $E", "$N[$D] = $E", "$N[$D:] = $E", "print($E)", "let [v, n] = $E",
      "for $N in $E { $S }", "for n in range(3) { $S; $S }", "if $E { $S } else { $S }", "fn g($N$A) { $S; $E }"}},
};

/// Smooth functions of a Number, a Vector and a Matrix, whose gradients in a hot loop must agree with forward mode.
inline const Grammar derivatives_grammar = {
    {'P', {R"(let turn = 0
let d = [0.3, -0.2, 0.5]
fn f(x) {
  let n = x[0]
  let v = x
  let m = [[0.5, -1, 0.25], [0, 0.75, 1], [-0.5, 0.1, 0.2]]
  $S
  $S
  $S
  $N + sum($V)
}
let x = [0.1, 0.7, -0.4]
while turn < 12 {
  let [value, slope] = value_and_grad(f)(x)
  let [same, along] = jvp(f)(x, d)
  let scale = 1 + abs(value) + sum(abs(slope))
  if not (abs(value - same) + abs(sum(slope * d) - along) <= 1e-9 * scale) { exit(1) }
  x = tanh(x - 0.1 * slope + 0.01 * turn)
  turn += 1
}
)"}},
    {'O', {"+", "-", "*"}},
    {'U', {"tanh", "sin", "cos", "sigmoid", "-"}},
    {'K', {"0", "1", "2", "-1", "turn % 3"}},
    {'B', {"turn % 2 == 0", "turn > 8", "$N > 0.123", "$N < -0.321"}},
    {'N',
     {"n", "0.5", "(0.1 * turn)", "x[$K]", "($V)[$K]", "($M)[$K][$K]", "($N $O $N)", "($U($N))", "($N / (2 + sin($N)))",
      "sum($V)", "mean($M)", "($V @ $V)", "logsumexp($V)", "sqrt(1 + ($N) ^ 2)", "(if $B { $N } else { $N })"}},
    {'V',
     {"v", "x", "d", "($V $O $V)", "($V $O $N)", "($U($V))", "($M @ $V)", "($V @ $M)", "softmax($V)", "cumsum($V)",
      "sum($M, 0)", "($M)[$K]", "[$N, $N, $N]", "concat([($V)[1:], ($V)[:1]], 0)", "exp(sin($V))",
      "grad(fn(v) = sum(sin($V) * v))($V)"}},
    {'M', {"m", "($M $O $M)", "($M $O $V)", "($M * $N)", "($U($M))", "($M @ $M)", "transpose($M)", "[$V, $V, $V]"}},
    {'S',
     {"n = sin($N)", "v = tanh($V)", "m = cos($M)", "if true { v = v + 0; v[$K] = sin($N) }",
      "if $B { $S } else { $S }", "for i in range(turn % 3) { $S }",
      "if true { let g = fn(n) = $N; n = sin(g(n) + g(0.5)) }"}},
};

class Generator {
 public:
  Generator(const Grammar& grammar, std::uint64_t seed) : grammar_(grammar), random_(seed) {}

  std::string program() { return expand('P', 0); }

 private:
  static constexpr std::uint64_t deepest = 7;

  std::string expand(char symbol, std::uint64_t depth) {
    const auto& choices = grammar_.at(symbol);
    const bool goes_on = depth <= 1 || random_() % deepest >= depth - 1;
    const std::string_view choice = choices[goes_on ? random_() % choices.size() : 0];
    std::string text;
    for (std::size_t at = 0; at < choice.size(); ++at) {
      text += choice[at] == '$' ? expand(choice[++at], depth + 1) : std::string(1, choice[at]);
    }
    return text;
  }

  const Grammar& grammar_;
  std::mt19937_64 random_;
};

}  // namespace twill::testing
