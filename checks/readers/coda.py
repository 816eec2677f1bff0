"""The CODA format of JAGS and BUGS, where an index gives each element's rows in a chain's file."""

import re

import numpy as np

from checks.core.sample import require_size
from checks.readers.draws import Draws
from checks.readers.names import Wanted
from checks.readers.paths import File, name_of, opened_text, size_of
from checks.readers.text import Text
from checks.readers.weights import Weighting


def read_coda(chain: File, index: File, wanted: Wanted, weighting: Weighting) -> Draws:
    """Return the draws in one chain's file, whose rows `index` assigns to elements."""
    names, spans = _entries(index)
    layouts = wanted.locate(names)
    groups = [layout.columns for layout in layouts.values()]
    used = [column for group in groups for column in group]
    weights = weighting.columns(names, used)
    length = len(spans[used[0]])
    for i in used + weights:
        if len(spans[i]) != length:
            raise ValueError(
                f"{names[used[0]]} has {length:,} draws, but {names[i]} has {len(spans[i]):,}"
            )
    require_size(length * len(used))
    matrices = [np.empty((length, len(group))) for group in groups + [[i] for i in weights]]
    targets = dict(zip(used + weights, (c for m in matrices for c in m.T), strict=True))
    ends, done = dict[int, list[float]](), 0
    with opened_text(chain) as stream:
        text = Text(stream, size_of(chain), ["iteration", "value"])
        for (iterations, values), _ in text.table.blocks([0, 1], []):
            for i, target in targets.items():
                start, stop = max(spans[i].start, done), min(spans[i].stop, done + len(values))
                if start < stop:
                    rows = slice(start - done, stop - done)
                    target[start - spans[i].start : stop - spans[i].start] = values[rows]
                    ends.setdefault(i, [iterations[rows][0], 0])[1] = iterations[rows][-1]
            done += len(values)
    if done != (promised := max(span.stop for span in spans)):
        problem = f"it has {done:,} rows, and {index.name} promises {promised:,}"
        raise ValueError(f"the file is truncated: {problem}" if done < promised else problem)
    for i in targets:
        if ends[i] != ends[used[0]]:
            raise ValueError(f"{names[used[0]]} and {names[i]} were saved at different iterations")
    points = {name: layout.values(matrices.pop(0)) for name, layout in layouts.items()}
    number = re.findall(r"(\d+)\.\w+$", name_of(chain))
    draws = Draws(points, [length], number)
    draws.describe(layouts)
    return weighting.from_columns(draws, {names[i]: targets[i] for i in weights}, names)


def _entries(index: File) -> tuple[list[str], list[range]]:
    """Return each element's name, and its rows counted from 0."""
    names, spans = [], []
    with opened_text(index) as stream:
        for number, line in enumerate(stream, 1):
            match = re.fullmatch(r'\s*"?(\S.*?)"?\s+(\d+)\s+(\d+)\s*', line)
            if match and 0 < int(match[2]) <= int(match[3]):
                names.append(match[1])
                spans.append(range(int(match[2]) - 1, int(match[3])))
            elif line.strip():
                raise ValueError(
                    f"line {number} of {index.name} is not a name, a first row and a last row"
                )
    return names, spans
