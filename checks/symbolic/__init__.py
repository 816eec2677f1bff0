"""Derivations in symbols: a model's log joint density in index notation, and what follows from it.

The folder reads in this order:

- `nodes` and `algebra` define the expressions and the rules that keep them in a normal form.
- `arrays`, `tensors`, `graph`, `densities` and `joint` write a PyMC model in them.
- `statistics`, `kernels`, `fits` and `marginals` derive distributions from the log joint.
- `numpy_code` evaluates an expression, and `confirmation` holds each result to PyMC's own density.
- The other modules present the results: as SymPy, LaTeX, NumPy source or an explanation.

SymPy's general simplifier is never called: it is slow, and it does not know sums over labels.
"""
