"""Qiskit's parameter expressions as the formulas of a gate list, read from their text."""

from __future__ import annotations

import ast
import cmath
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

_FUNCTIONS = {"sin", "cos", "tan", "asin", "acos", "atan", "tanh", "exp", "log", "sqrt", "abs"}
_IDENTITIES = {"re", "conj", "conjugate"}  # of a real value
_CONSTANTS = {"pi": repr(math.pi), "E": repr(math.e)}
# What a formula calls each parameter: ("x", k) for a feature, and ("w", k) for a weight.
Roles: TypeAlias = Mapping[Any, tuple[str, int]]
_PREFIX = "qdp_feature_"
# A name of this form cannot be mistaken for a number, an operator or two names.
_WORD = re.compile(r"(?<![^-+*/(),\s])[^-+*/(),\s\d.][^-+*/(),\s]*")
# A sign that follows a number, a feature or a bracket joins two terms.
_SIGN = re.compile(r"(?<=[\d.)]) ?([+-])")
_RESERVED = {*_FUNCTIONS, *_IDENTITIES, *_CONSTANTS, "Abs", "sign", "I", "i", "inf", "nan", "NaN"}
_IMAGINARY_PART = re.compile(r"\bim\(")
# A longer sum or product is split into halves, since a formula may be nested only so deeply.
_LONGEST_CHAIN = 32


class _AmbiguousError(ValueError):
    """Since version 2.1, Qiskit writes both a / -(b * c) and (a / -b) * c as `a/-b*c`."""


def formula_of(value: Any, roles: Roles) -> object:
    """The angle of a gate list for a number or a ParameterExpression."""
    parameters = getattr(value, "parameters", None)
    if not parameters:
        return float(value)
    try:
        value_with_words, names = _with_plain_names(value, parameters, roles)
        text = str(value_with_words)
        if _IMAGINARY_PART.search(text):  # Qiskit 2.0 prints through SymPy
            text = _text_with_real_symbols(value_with_words.sympify())
        try:
            return _read(text, names)
        except _AmbiguousError:
            return _read(_text_by_sympy(value_with_words), names)
    except (RecursionError, MemoryError):  # Python's parser raises either one for deep nesting
        problem = "it is nested too deeply"
    except SyntaxError as error:
        problem = error.msg
    except ValueError as error:
        problem = str(error)
    raise ValueError(f"qdp cannot compute the angle {_shortened(str(value))}: {problem}")


def _shortened(text: str) -> str:
    return text if len(text) <= 80 else text[:77] + "..."


def _with_plain_names(value: Any, parameters: Any, roles: Roles) -> tuple[Any, dict[str, str]]:
    """The expression with a plain word as each parameter's name, and what each word stands for."""
    from qiskit.circuit import Parameter

    taken = {parameter.name for parameter in parameters}
    names, unclear = dict(_CONSTANTS), {}
    for parameter in parameters:
        if parameter not in roles:
            raise ValueError(f"{parameter} is not among the circuit's parameters")
        letter, number = roles[parameter]
        name, plain = parameter.name, f"{_PREFIX}{letter}{number}"
        if not _WORD.fullmatch(name) or name in _RESERVED:
            name = plain
            while name in taken:
                name += "_"
            unclear[parameter] = Parameter(name)
        names[name] = plain
    # Qiskit takes quadratic time to rename parameters, so it renames only those that need it.
    return value.subs(unclear) if unclear else value, names


def _text_by_sympy(value: Any) -> str:
    unclear = "Qiskit's text for it does not show where a negated divisor ends"
    advice = "move the minus sign out of the divisor"
    try:
        import sympy
    except ImportError:
        raise ValueError(f"{unclear}; install sympy, or {advice}") from None
    symbolic = value.sympify()
    # Qiskit 2.2 swaps some operands as it converts, so the two are compared at one point.
    ordered = sorted(value.parameters, key=str)
    point = {parameter: 0.5 + math.sin(k) / 4 for k, parameter in enumerate(ordered, 1)}
    converted = symbolic.xreplace({sympy.Symbol(p.name): sympy.Float(point[p]) for p in point})
    try:
        same = cmath.isclose(converted, value.bind(point).numeric(), rel_tol=1e-6, abs_tol=1e-12)
    except (ArithmeticError, RuntimeError, TypeError):  # it has no value there
        same = False
    if not same:
        raise ValueError(f"{unclear}; {advice}")
    return _text_with_real_symbols(symbolic)


def _text_with_real_symbols(symbolic: Any) -> str:
    """SymPy takes a symbol to be complex, and so would write abs(exp(sin(x))) with im(x)."""
    import sympy

    symbolic = sympy.sympify(symbolic)
    real = {symbol: sympy.Symbol(symbol.name, real=True) for symbol in symbolic.free_symbols}
    return str(symbolic.xreplace(real))


def _read(text: str, names: Mapping[str, str]) -> object:
    """Parses the text as Python, with each parameter named by its role.

    A sum is first rewritten as a tuple, with a star on each term that is subtracted. As a chain of
    `+` it would be a tree as deep as the sum is long, which Python's parser refuses.
    """
    if "," in text:
        raise ValueError("it has a function of several values")
    text = _WORD.sub(lambda word: names.get(word[0], word[0]), text)
    text = _SIGN.sub(lambda sign: ", *" if sign[1] == "-" else ", ", text)
    return _formula(ast.parse(f"({text})", mode="eval").body)


def _formula(node: ast.expr) -> object:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return number
        case ast.Name(id=name) if name.startswith(_PREFIX):
            role = name.removeprefix(_PREFIX)
            return [role[0], int(role[1:])]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return ["neg", _formula(operand)]
        case ast.Tuple(elts=[_, *_] as terms):
            return _sum(terms)
        case ast.BinOp(op=ast.Mult() | ast.Div()):
            return _product(node)
        case ast.BinOp(left=left, op=ast.Pow(), right=right):
            return ["pow", _formula(left), _formula(right)]
        case ast.Call(func=ast.Name(id=name), args=[_, *_] as terms):
            if name in _IDENTITIES:
                return _sum(terms)
            if name.lower() not in _FUNCTIONS:  # Qiskit 1 writes Abs
                raise ValueError(f"it has no function {name!r}")
            return [name.lower(), _sum(terms)]
    part = _shortened(ast.unparse(node))
    raise ValueError(f"{part} is not a real number or a function of the features")


def _sum(terms: Sequence[ast.expr]) -> object:
    operands = [
        (True, _formula(term.value)) if isinstance(term, ast.Starred) else (False, _formula(term))
        for term in terms
    ]
    return _chain(operands, ("add", "sub"))


def _product(node: ast.expr) -> object:
    operands: list[tuple[bool, object]] = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        divides = isinstance(node.op, ast.Div)
        if divides and operands and isinstance(node.right, ast.UnaryOp):
            raise _AmbiguousError("it does not show where a negated divisor ends")
        operands.append((divides, _formula(node.right)))
        node = node.left
    return _chain([(False, _formula(node)), *reversed(operands)], ("mul", "div"))


def _chain(operands: Sequence[tuple[bool, object]], operations: tuple[str, str]) -> object:
    """Joins operands by an operation or its inverse.

    An operand takes the inverse where its flag differs from that of the first.
    """
    first_flag, result = operands[0]
    if len(operands) > _LONGEST_CHAIN:
        half = len(operands) // 2
        left, right = _chain(operands[:half], operations), _chain(operands[half:], operations)
        return [operations[operands[half][0] != first_flag], left, right]
    for flag, operand in operands[1:]:
        result = [operations[flag != first_flag], result, operand]
    return result
