"""Which columns of a table are positions, and what kind of positions they are."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sortweave._errors import UserValueError
from sortweave._names import words_of
from sortweave.graphs._arrays import Array

_EARTH_RADIUS_KM = 6371.0

ROLES = {
    "latitude": {"lat", "latitude", "latitud", "breite", "breitengrad"},
    "longitude": {"lon", "lng", "long", "longitude", "longitud", "länge", "längengrad"},
    "x": {"x", "easting", "xcoord", "xpos"},
    "y": {"y", "northing", "ycoord", "ypos"},
    "z": {"z", "zcoord", "zpos"},
    "azimuth": {"az", "azim", "azimuth"},
    "elevation": {"el", "elev", "elevation"},
    "theta": {"theta", "θ"},
    "phi": {"phi", "φ"},
    "radius": {"radius", "r", "rho"},
}
_SPELLED_OUT = {("sph", "theta"): "azimuth", ("sph", "phi"): "elevation"}  # as EEGLAB has them


class Points(NamedTuple):
    apart: Array  # their straight-line distances are in the order of the true ones
    drawn: Array


def role_of(heading: str) -> str | None:
    words = words_of(heading)
    found = [role for role, spellings in ROLES.items() if spellings.intersection(words)]
    return _SPELLED_OUT.get(tuple(words), found[0] if len(found) == 1 else None)  # type: ignore[arg-type]


def are_plain_axes(headings: Sequence[str]) -> bool:
    """Whether unknown headings still look like one set of axes: u, v, w, or dim1 to dim9."""
    stems = {re.sub(r"\d+", "", heading) for heading in headings}
    return len(stems) == 1 or len(headings) <= (3 if max(map(len, headings)) == 1 else 2)


def _on_sphere(azimuth: Array, elevation: Array) -> Array:
    flat = np.cos(elevation)
    return np.stack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)], axis=1)


def _radians(angles: Array) -> Array:
    """A set of angles that all lie within a turn of radians is taken to be in them."""
    return angles if np.abs(angles).max() <= 2 * np.pi + 0.01 else np.radians(angles)


def _geographic(values: Array) -> Points:
    if (np.abs(values) > [90, 360]).any():
        raise UserValueError(
            "a latitude must be within 90 degrees and a longitude within 360. Are they swapped?"
        )
    latitude, longitude = np.radians(values).T
    middle = np.angle(np.exp(1j * longitude).mean())
    east = np.angle(np.exp(1j * (longitude - middle))) * np.cos(latitude.mean())
    drawn = np.stack([east, latitude - latitude.mean()], axis=1)
    return Points(_EARTH_RADIUS_KM * _on_sphere(longitude, latitude), _EARTH_RADIUS_KM * drawn)


def _from_above(azimuth: Array, from_top: Array) -> Points:
    """Drawn as maps of the scalp are, with the top in the middle."""
    drawn = from_top[:, None] * np.stack([np.cos(azimuth), np.sin(azimuth)], axis=1)
    return Points(_on_sphere(azimuth, np.pi / 2 - from_top), drawn)


def _horizontal(values: Array) -> Points:
    azimuth, elevation = _radians(values).T
    return _from_above(azimuth, np.pi / 2 - elevation)


def _spherical(values: Array) -> Points:
    theta, phi = _radians(values).T
    if np.abs(theta).max() > np.pi + 0.01 >= np.abs(phi).max():  # as mathematicians name them
        theta, phi = phi, theta
    return _from_above(phi, theta)


def _polar(values: Array) -> Points:
    angle = _radians(values[:, 0])
    return straight(values[:, 1:] * np.stack([np.cos(angle), np.sin(angle)], axis=1))


def straight(values: Array) -> Points:
    return Points(values, values)


# In the order in which they are preferred, for a file that has several.
KINDS: dict[tuple[str, ...], tuple[str, Callable[[Array], Points]]] = {
    ("latitude", "longitude"): ("great-circle distance", _geographic),
    ("x", "y", "z"): ("distance", straight),
    ("x", "y"): ("distance", straight),
    ("azimuth", "elevation"): ("angle on a sphere", _horizontal),
    ("theta", "phi"): ("angle on a sphere", _spherical),
    ("theta", "radius"): ("distance in polar coordinates", _polar),
}
