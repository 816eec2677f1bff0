"""The two ways in which running a PyTensor graph can fail. Importing them loads no PyTensor."""


class DomainError(ValueError):
    """A library operation has no value at its inputs, so the point has zero probability.

    Examples are an index out of range and a matrix that is not positive definite.
    """


class GraphError(Exception):
    """An operation raised for any other reason, as a user's own op or assertion may.

    This says nothing about the density at the point, so no check may go on as if it did.
    """
