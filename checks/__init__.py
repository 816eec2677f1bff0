"""Check formulas against PyMC models, and samplers against exact answers.

The public names are listed in `__init__.pyi`. Each loads on first use, so that importing this
package does not import PyMC.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
