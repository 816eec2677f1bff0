"""The PyMC twins and their cases: one file a family, named as in `closed_form.families`.

A twin is written from the model, never from the formula, and may not import `closed_form`. It
imports PyMC inside its function, so that the cases can be listed without it.
"""
