"""Random programs for the formatter: the whole grammar, with needless punctuation and comments anywhere."""

import random
import re

# A lower-case word in angle brackets is a rule, with `*` for a list of it. The first form of each rule is the simplest.
GRAMMAR = {
    "stmt": [
        "<expr>",
        "<expr>",
        "let <binder> = <expr>",
        "let x : <annot> = <expr>",
        "<target> = <expr>",
        "<target> -= <expr>",
        "return",
        "return <expr>",
        "break",
        "while <expr> <block>",
        "unit m",
        "for <binder> in <expr> <block>",
        "fn f <function>",
        "fn g [ T , <tvar*> ] <function>",
        'import "a.tw" as a',
        "struct S { <member*> }",
        "enum E [ T ] { <case*> }",
        "type L = { w : <shape> }",
    ],
    "stmts": ["", "<stmt>", "<stmt>", "<stmt> <end> <stmts>", "<stmt> <end> <stmt> <end> <stmts>", ";"],
    "end": [";", "\n", "\n", "\n", "; ;", "; \n"],
    "block": ["{ <stmts> }"],
    "function": ["( <param*> ) = <expr>", "( <param*> ) <block>", "( x , y = <expr> ) -> <annot> <block>"],
    "param": ["x", "y : <annot>"],
    "tvar": ["U"],
    "annot": ["<type>", "<shape>", "kg * m / s ^ 2", "1 / s ^ - 1"],
    "type": ["I64", "a . T", "Dict [ Str , <type*> ]", "fn ( <type*> ) -> <type>"],
    "shape": ["[ <size*> ]"],
    "size": ["3", "n", "_"],
    "member": ["in : <type>"],
    "case": ["A", "B ( <type> )"],
    "binder": ["x", "x", "[ <binder*> ]", "{ w , b : <binder> }"],
    "target": ["x", "( x )", "<operand> . f", "<operand> [ <subscript> ]"],
    "expr": [
        "<operand>",
        "<operand>",
        "<expr> <binary> <expr>",
        "<expr> <binary> <expr>",
        "<prefix> <expr>",
        "fn <function>",
    ],
    "binary": ["+", "-", "-", "*", "//", "^", "^", "<", "==", "and", "||", "xor", "shl", "@"],
    "prefix": ["-", "!", "not"],
    "operand": [
        "<atom>",
        "<atom>",
        "<atom>",
        "( <expr> )",
        "( <expr> )",
        "( <expr> )",
        "( ( <expr> ) )",
        "<operand> ( <expr*> )",
        "f ( <expr> , k : <expr> )",
        "<operand> . f",
        "<operand> ?",
        "<operand> [ <subscript> ]",
        "<operand> [ <subscript> , <subscript*> ]",
        "[ <expr*> ]",
        "<block>",
        "{ <field*> }",
        "a . P { <field*> }",
        "<if>",
        "match <expr> { <arm> , <arm*> }",
        "and ( <expr> , 1 )",
    ],
    "atom": ["x", "y", "1", "2.", ".5", "0xff", "1e3", "9223372036854775808", "true", "( )", '"s"', '"#\n}"'],
    "subscript": ["<expr>", ":", "<expr> :", ": <expr>", "<expr> : <expr> : <expr>", ": : <expr>", "..."],
    "field": ["k : <expr>"],
    "if": ["if <expr> <block>", "if <expr> <block> else <block>", "if <expr> <block> else <if>"],
    "arm": ["<pattern> => <stmt>", "<pattern> if <expr> => <stmt>"],
    "pattern": ["_", "- 1", '"s"', "E . A", "Some ( <pattern> )"],
}

# Programs that run, and whose values depend on how they are grouped.
ARITHMETIC = {
    "stmts": ["let a = <expr> ; let b = <expr> ; let c = <expr>"],
    "expr": [
        "<atom>",
        "( <expr> )",
        "( <expr> )",
        "- <expr>",
        "<expr> <binary> <expr>",
        "<expr> <binary> <expr>",
        "( fn ( v ) = v <binary> <expr> ) ( <expr> )",
        "( if not ( <expr> ) { <expr> } else { <expr> } )",
    ],
    "binary": ["+", "-", "*", "/", "^", "%", "or", "and"],
    "atom": ["2", "3", "0.7"],
}


def words_of(grammar: dict[str, list[str]], rule: str, depth: int, chance: random.Random) -> list[str]:
    words = []
    for part in (chance.choice(grammar[rule]) if depth > 0 else grammar[rule][0]).split(" "):
        inner = re.fullmatch(r"<(\w+)(\*?)>", part)
        if inner is None:
            words.append(part)
        elif inner[2]:
            for _ in range(chance.randrange(3 if depth > 0 else 1)):
                words += [*words_of(grammar, inner[1], depth - 1, chance), ","]
            if words[-1] == "," and chance.random() < 0.7:
                words.pop()
        else:
            words += words_of(grammar, inner[1], depth - 1, chance)
    return words


def gap(breakiness: float, chance: random.Random) -> str:
    if chance.random() >= breakiness:
        return chance.choice([" ", " ", " ", "  ", "\t"])
    comment = f"#{chance.randrange(1000)} "
    ending = chance.choice(["\n", "\n", "\r\n", "\n\n\n", f" {comment}\n", f"\n\n {comment}\n"])
    return ending + " " * chance.choice([0, 2, 30])


def program(grammar: dict[str, list[str]], chance: random.Random) -> str:
    """Line breaks fall anywhere, so it may not parse."""
    breakiness = chance.choice([0, 0.03, 0.1, 0.3])
    return "".join(word + gap(breakiness, chance) for word in words_of(grammar, "stmts", chance.randint(4, 9), chance))
