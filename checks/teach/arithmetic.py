"""Make a seed give the same draws in a live lesson, its notebook and its handout."""


def use_strict_arithmetic() -> None:
    """Stop PyTensor's compiler from reordering floating-point operations, in this whole process.

    Reordered code rounds differently when it is first compiled and when it is loaded from the
    cache, and NUTS magnifies a difference in the last digit into another chain.
    """
    import pytensor

    pytensor.config.numba__fastmath = False
