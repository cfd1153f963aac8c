"""How much each class counts, in a loss or in a score."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.class_weight import compute_class_weight

from sortweave._arrays import Array
from sortweave._errors import checking_input


def class_weights(class_weight: Any, classes: Array, y: Array) -> Array:
    """The weight of each of the sorted `classes`. One that `y` lacks counts as one sample."""
    labels = classes.tolist()
    if isinstance(class_weight, dict) and class_weight.keys() <= set(labels):
        # scikit-learn would look the label "0" up as a number.
        return np.array([class_weight.get(label, 1.0) for label in labels], float)
    seen = np.concatenate([y, np.setdiff1d(classes, y)])
    with checking_input():
        return compute_class_weight(class_weight, classes=classes, y=seen)


def sample_weights(class_weight: Any, y: Array, classes: Array | None = None) -> Any:
    """The weight of each label in `y`, or None if all count alike."""
    if not class_weight:
        return None
    classes = np.unique(y) if classes is None else classes
    return class_weights(class_weight, classes, y)[classes.searchsorted(y)]


def with_class_weight(model: Any, class_weight: Any) -> Any:
    """A user's model or pipeline with these weights, wherever it takes some and has none."""
    if class_weight is None or not hasattr(model, "get_params"):
        return model
    unset = [
        key
        for key, value in model.get_params().items()
        if key.rpartition("__")[2] == "class_weight" and value is None
    ]
    return clone(model).set_params(**dict.fromkeys(unset, class_weight)) if unset else model
