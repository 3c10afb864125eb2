"""Qiskit's parameter expressions as the formulas of a gate list, read from their text."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping, Sequence
from typing import Any

_FUNCTIONS = {"sin", "cos", "tan", "asin", "acos", "atan", "tanh", "exp", "log", "sqrt", "abs"}
_FEATURE = "qdp_feature_"
# A name of this form cannot be mistaken for a number, an operator or two names.
_WORD = re.compile(r"(?<![^-+*/(),\s])[^-+*/(),\s\d.][^-+*/(),\s]*")
# A sign that follows a number, a feature or a bracket joins two terms.
_SIGN = re.compile(r"(?<=[\d.)]) ?([+-])")
_RESERVED = {
    *_FUNCTIONS,
    "Abs",
    "sign",
    "conj",
    "conjugate",
    "E",
    "I",
    "i",
    "pi",
    "inf",
    "nan",
    "NaN",
}
# A longer sum or product is split into halves, since a formula may be nested only so deeply.
_LONGEST_CHAIN = 32


def formula_of(value: Any, features: Mapping[Any, int]) -> object:
    """The angle of a gate list for a number or a ParameterExpression."""
    parameters = getattr(value, "parameters", None)
    if not parameters:
        return float(value)
    try:
        return _formula(ast.parse(_source(value, parameters, features), mode="eval").body)
    except (RecursionError, MemoryError):  # Python's parser raises either one for deep nesting
        problem = "it is nested too deeply"
    except SyntaxError as error:
        problem = error.msg
    except ValueError as error:
        problem = str(error)
    raise ValueError(f"qdp cannot compute the angle {_shortened(str(value))}: {problem}")


def _shortened(text: str) -> str:
    return text if len(text) <= 80 else text[:77] + "..."


def _source(value: Any, parameters: Any, features: Mapping[Any, int]) -> str:
    """The expression as Python source, with its parameters named by their features.

    A sum is written as a tuple, with a star on each term that is subtracted. As a chain of `+` it
    would be a tree as deep as the sum is long, which Python's parser refuses.
    """
    from qiskit.circuit import Parameter

    names, unclear = {}, {}
    for parameter in parameters:
        if parameter not in features:
            raise ValueError(f"{parameter} is not among the circuit's parameters")
        name, feature = parameter.name, f"{_FEATURE}{features[parameter]}"
        if _WORD.fullmatch(name) and name not in _RESERVED:
            names[name] = feature
        else:
            unclear[parameter] = Parameter(feature)
    # Qiskit takes quadratic time to rename parameters, so it renames only those that need it.
    text = str(value.subs(unclear) if unclear else value)
    text = _WORD.sub(lambda word: names.get(word[0], word[0]), text)
    return "(" + _SIGN.sub(lambda sign: ", *" if sign[1] == "-" else ", ", text) + ")"


def _formula(node: ast.expr) -> object:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return number
        case ast.Name(id=name) if name.startswith(_FEATURE):
            return ["x", int(name.removeprefix(_FEATURE))]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return ["neg", _formula(operand)]
        case ast.Tuple(elts=terms):
            return _sum(terms)
        case ast.BinOp(op=ast.Mult() | ast.Div()):
            return _product(node)
        case ast.BinOp(left=left, op=ast.Pow(), right=right):
            return ["pow", _formula(left), _formula(right)]
        case ast.Call(func=ast.Name(id=name), args=[_, *_] as terms):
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
    operands = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        operands.append((isinstance(node.op, ast.Div), _formula(node.right)))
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
