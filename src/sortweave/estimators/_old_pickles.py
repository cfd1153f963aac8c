"""A pickle names each class by its module, so the modules of earlier releases keep their names."""

import sys
from types import ModuleType

from sortweave import data, nn
from sortweave.estimators import (
    _encoding,
    _forecaster,
    _imputer,
    _neighbors,
    _network,
    _ridge,
    _series_network,
)

_PACKAGE = "sortweave.estimators._series"
_MOVED = {
    "_encoding": _encoding,
    "_forecaster": _forecaster,
    "_imputer": _imputer,
    "_layout": data,
    "_neighbors": _neighbors,
    "_network": _series_network,
    "_ridge": _ridge,
    "_scale": data,
}

sys.modules[_PACKAGE] = ModuleType(_PACKAGE)
sys.modules.update({f"{_PACKAGE}.{name}": module for name, module in _MOVED.items()})
vars(_network)["_Dropout"] = nn.QuickDropout
