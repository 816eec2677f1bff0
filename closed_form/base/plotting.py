"""Plot the distribution of each parameter of a model."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from closed_form.distributions.plotting import plot_law


def plot_parameters(parameters: Mapping[str, Any], axes: Any = None, **style: Any) -> Any:
    """Draw a panel for each parameter, and return the axes, as an array if there are several."""
    laws = {}
    for name, law in parameters.items():
        try:
            laws[name] = law.marginals()
        except NotImplementedError:  # a covariance matrix: its diagonal has a law
            laws[f"diagonal of {name}"] = law.diagonal()
    if axes is None:
        size = (4.5 * len(laws), 3.2)
        axes = plt.subplots(1, len(laws), figsize=size, layout="constrained")[1]
    for ax, (name, law) in zip(np.ravel(axes), laws.items(), strict=True):
        plot_law(law, ax, **style).set_xlabel(name)
    return axes
