"""Write docs/codes.md from the definitions in checks/findings: python docs/build_codes.py."""

from pathlib import Path

from checks.findings import codes_by_module

PAGE = Path(__file__).with_name("codes.md")
OPENING = """# Finding codes

Every result that is not `agree` has findings. Each has a `code`, the `subject` that it is about in
your own names, a `message`, and sometimes a `cause` and a `size`. Codes keep their meaning between
releases and messages may not, so programs and baselines compare codes.
`python docs/build_codes.py` generates this page.

```python
import numpy as np
from scipy import stats

import checks

draws = {"x": np.random.default_rng(0).normal(0, 1.5, size=(4, 1000))}
(finding,) = checks.compare(draws, {"x": stats.norm(0, 1)}).findings
print(finding.code, finding.subject, finding.cause)
```

```output
draws-rejected x scale
```
"""
FIRST = ("general", "formulas", "draws", "samplers")


def page():
    by_name = {module.__name__.rpartition(".")[2]: module for module in codes_by_module()}
    sections = [OPENING]
    for module in (by_name[name] for name in dict.fromkeys([*FIRST, *by_name])):
        lines = [f"## {module.__doc__.splitlines()[0].removesuffix('.')}", ""]
        lines += ["| Code | Verdict | Meaning | What to do next |", "|---|---|---|---|"]
        for code in codes_by_module()[module]:
            cells = [f"`{code.name}`", f"`{code.verdict}`", code.meaning, code.advice]
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
        sections.append("\n".join(lines) + "\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
