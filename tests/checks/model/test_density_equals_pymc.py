"""`Density` against the function that PyMC compiles, on generated models."""

import numpy as np
import pytest
from generated.claims import story_of

from checks.model.density import Density


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_the_density_is_pymcs(seed):
    model = story_of(seed).model
    density, rng = Density(model), np.random.default_rng(seed)
    space, logp = density.space, model.compile_logp(mode="FAST_COMPILE")
    start = space.unconstrain({name: value[None] for name, value in space.support_point().items()})
    flat = start + ~space.whole * rng.normal(size=(6, space.dim))
    with np.errstate(all="ignore"):
        expected = [
            logp({v.name: x.astype(v.dtype) for v, x in zip(model.value_vars, parts, strict=True)})
            for parts in map(space.unpack, flat)
        ]
    assert density.unconstrained(flat) == pytest.approx(np.array(expected), rel=1e-5, abs=1e-4)
    points = space.constrain(flat)
    assert density.by_pytensor(points) == pytest.approx(density(points), rel=1e-5, abs=1e-4)
