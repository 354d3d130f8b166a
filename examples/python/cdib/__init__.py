"""Next-item recommendation that holds up when popularity shifts.

Data is a frame of pandas, Polars or PyArrow, or the path of a log or of Parquet. Keyword arguments are the options of
the `cdib` command, with underscores, and the settings that `cdib train --help` lists.
"""

from ._core import version as __version__
from ._errors import CdibWarning, Error, InputError
from ._model import Model, evaluate, fit, load
from ._reports import Report, backtest, compare

__all__ = [
    "CdibWarning",
    "Error",
    "InputError",
    "Model",
    "Report",
    "__version__",
    "backtest",
    "compare",
    "evaluate",
    "fit",
    "load",
]
