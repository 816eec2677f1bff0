"""Write a sum of squares about the sample mean, as textbooks do once a mean is integrated out."""

from sympy import Add, Dummy, Expr, Mul, factor

from checks.symbolic.algebra import total
from checks.symbolic.nodes import At, Total, names_in, walk


def centred(expr: Expr) -> Expr:
    """Return Σy² + κm² − (κm + Σy)²/(κ + n) as Σ(y − ȳ)² + κn(ȳ − m)²/(κ + n).

    The second form does not lose its digits when ȳ is large. An expression that has no such form
    is returned as it is.
    """
    for term in Add.make_args(expr):
        weight, squares = term.as_independent(Total, as_Add=False)
        if not isinstance(squares, Total) or len(squares.args) > 2:
            continue
        body, (i,) = squares.opened()
        y, power = body.as_base_exp()
        whole = total(y, [i])
        if power != 2 or not (cross := [t for t in Add.make_args(expr) if t.has(whole)]):
            continue
        shared = names_in(Add(*cross))
        near = Add(
            *(t for t in Add.make_args(expr - term) if names_in(t) and names_in(t) <= shared)
        )
        mean = Dummy()
        rest = (near + weight * whole**2 / i.size).xreplace({whole: i.size * mean})
        if rest.has(Total):
            continue
        symbols = {part: Dummy() for part in walk(rest) if isinstance(part, At)}
        if isinstance(product := factor(rest.xreplace(symbols)), Mul):
            back = {new: old for old, new in symbols.items()} | {mean: whole / i.size}
            about_mean = weight * total((y - whole / i.size) ** 2, [i])
            return expr - term - near + about_mean + product.xreplace(back)
    return expr
