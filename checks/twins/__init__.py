"""The reference models ("twins") in PyMC, with their cases: one file for each family.

A file is named as in `closed_form.families`. Its function `twin` declares the model and returns the
distribution of one new observation, as `checks.core.case.TwinFunction` describes. It is written
from the model, never from the formula, and may not import `closed_form`. It imports PyMC inside the
function, so that the cases can be listed without it.
"""
