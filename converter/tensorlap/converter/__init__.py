"""Convert Keras and TensorFlow models into bundles that published TensorFlow.js loads.

The names in `__all__` are the public API. Every submodule is internal.
"""

from tensorlap.common.errors import ConversionError
from tensorlap.converter.api import convert
from tensorlap.converter.report import Report

__all__ = ["ConversionError", "Report", "convert"]
