"""The words that loggers write for states, and the number of each."""

from collections.abc import Iterable

from sortweave._names import loose

# What is 0, and what is 1.
_PAIRS = """
    off/on false/true no/yes n/y f/t closed/open close/open shut/open closed/opened low/high
    stopped/running stop/run stop/start stopped/started off/running off/run idle/running
    inactive/active disabled/enabled down/up offline/online dry/wet empty/full normal/alarm
    ok/alarm unlocked/locked unoccupied/occupied vacant/occupied free/occupied clear/detected
    aus/an aus/ein zu/auf geschlossen/offen falsch/wahr nein/ja uit/aan dicht/open
    arrêt/marche fermé/ouvert faux/vrai non/oui apagado/encendido cerrado/abierto
"""
_MODES = """
    auto automatic manual hand standby fault trip tripped heat heating cool cooling fan opening
    closing starting stopping medium charging discharging
"""
_SWITCHES = [pair.split("/") for pair in _PAIRS.split()]
_KNOWN = {*_MODES.split(), *(word for pair in _SWITCHES for word in pair)}


def numbered_words(
    spellings: Iterable[str], any_words: bool = False, *, only_switches: bool = False
) -> list[str] | None:
    """The words in the order of their numbers, as they are first spelled; None if they are not
    known as those of one state. A switch has both its words, even if only one was written."""
    words: dict[str, str] = {}
    for each in spellings:
        words.setdefault(loose(each), each)
    for pair in _SWITCHES if words else ():
        written = next(iter(words.values()))
        if words.keys() <= set(pair) and len("".join(words)) > 1:  # a lone N may be north
            case = str.upper if written.isupper() else str.title if written.istitle() else str
            return [words.get(each) or case(each) for each in pair]
    switches = {word for pair in _SWITCHES if set(pair) <= words.keys() for word in pair}
    is_one_state = len(words) > 1 and words.keys() <= _KNOWN and len(switches) <= 2
    if only_switches or not (any_words or is_one_state):
        return None
    first = [word for pair in _SWITCHES for word in pair if word in words]
    return [words[each] for each in dict.fromkeys([*first, *sorted(words)])]
