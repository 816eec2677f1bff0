"""Read from a test's source what it expects of a check: an exception, or a mismatch."""

import ast
import linecache
from collections.abc import Iterator, Sequence
from functools import lru_cache

from checks.core.events import Caller

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def enclosing(file: str, line: int) -> list[ast.Module | ast.stmt]:
    """Return the module and then each statement that holds a line, the outermost first."""
    tree = _parsed("".join(linecache.getlines(file)))
    return [tree, *(n for n in ast.walk(tree) if isinstance(n, ast.stmt) and holds(n, line))]


def holds(statement: ast.stmt, line: int) -> bool:
    """Return whether a line is part of a statement."""
    return statement.lineno <= line <= (statement.end_lineno or 0)


def expects_exception(callers: Sequence[Caller]) -> bool:
    """Return whether a check was called under `pytest.raises`, `assertRaises` or the like."""
    return any(_is_raises(node) for file, _, line in callers for node in enclosing(file, line))


def expects_mismatch(callers: Sequence[Caller]) -> bool:
    """Return whether a check is a negative control, given that it failed and its test passed.

    It is one if the test asserts on its verdict, and does not assert that it agrees.
    """
    statements = [node for _, node in assertions_on(callers)]
    return any(_is_raises(node) or _asserts_on_verdict(node) for node in statements)


def assertions_on(callers: Sequence[Caller]) -> Iterator[tuple[str, ast.stmt]]:
    """Yield the file and statement of each assertion that uses a check's result."""
    for file, _, line in reversed(callers):
        module, *nodes = enclosing(file, line)
        if not nodes:
            return
        if isinstance(call := nodes[-1], ast.Return):
            continue  # A helper hands the result on to its own caller.
        scope = next((node for node in reversed(nodes) if isinstance(node, _FUNCTIONS)), module)
        names = _names(call, ast.Store)
        for node in ast.walk(scope):
            if isinstance(node, ast.stmt) and _is_assertion(node):
                later = node.lineno > line and names & _names(node, ast.Load)
                if later or holds(node, line):
                    yield file, node
        return


@lru_cache(maxsize=64)
def _parsed(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError:  # It has been edited since it ran.
        return ast.parse("")


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, use)}


def _called(node: ast.AST) -> list[str]:
    """Return the names of what a `with` or a lone call calls, in lower case."""
    calls = [item.context_expr for item in node.items] if isinstance(node, ast.With) else []
    calls += [node.value] if isinstance(node, ast.Expr) else []
    functions = [call.func for call in calls if isinstance(call, ast.Call)]
    return [ast.unparse(function).rpartition(".")[2].lower() for function in functions]


def _is_raises(node: ast.AST) -> bool:
    return any("raises" in name for name in _called(node))


def _is_assertion(node: ast.stmt) -> bool:
    by_call = any(name.startswith("assert") for name in _called(node))
    return isinstance(node, ast.Assert) or by_call or _is_raises(node)


def _asserts_on_verdict(assertion: ast.stmt) -> bool:
    tested = assertion.test if isinstance(assertion, ast.Assert) else assertion
    match tested:
        case ast.UnaryOp(op=ast.Not(), operand=ast.Name() | ast.Call()):
            return True
        case ast.Compare(ops=[ast.NotEq()], comparators=[ast.Constant(value="agree")]):
            return True
    words = [getattr(node, "attr", getattr(node, "value", None)) for node in ast.walk(tested)]
    return ("verdict" in words or "code" in words) and not ("agree" in words or "AGREE" in words)
