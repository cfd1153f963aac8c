"""What a heading suggests. It counts only where the readings allow it."""

from sortweave._names import words_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The first kind that a heading has a word of is the one that it suggests.
_WORDS = {
    "direction": _words(
        "dir direction wd wdir winddir winddirection dd bearing heading azimuth vane richtung "
        "windrichtung windrichting direccion dirección"
    ),
    "state": _words("state status mode switch pump valve door relay"),
    "level": _words(
        "temp temperature wind windspeed ws wspd gust speed spd velocity level stage depth height "
        "flow discharge pressure humidity rh power kw solar pv radiation irradiance inverter lux "
        "uv pm no ozone concentration turbidity price occupancy cloud percent"
    ),
    "amount": _words(
        "rain rainfall precip precipitation prcp ppt rr niederschlag regen neerslag pluie lluvia "
        "count counts boardings passengers visitors vehicles cases sales orders arrivals trips"
    ),
}
_TOTALS = _words("total sum cum cumulative accumulated counter meter odometer kwh energy")
_PERCENTAGES = _words(
    "rh relh hum humid humidity relhum feuchte luftfeuchte luftfeuchtigkeit humedad humidité "
    "humidite vochtigheid luchtvochtigheid soc"
)


def suggested_kinds(heading: str) -> set[str]:
    words = set(words_of(heading))
    first = [kind for kind, own in _WORDS.items() if words & own][:1]
    return {*first, *(["counter"] if words & _TOTALS else [])}


def suggests_percentage(heading: str) -> bool:
    return bool(_PERCENTAGES.intersection(words_of(heading)))
