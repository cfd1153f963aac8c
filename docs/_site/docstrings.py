"""An extension of mkdocstrings' reader, which parses the source and does not run it."""

from typing import Any

import griffe


class ComputedDocstrings(griffe.Extension):
    def on_class(self, *, cls: griffe.Class, loader: griffe.GriffeLoader, **_: Any) -> None:
        """The estimators share parts of their docstrings, and so assign them to `__doc__`."""
        if "__doc__" in cls.members:
            cls.docstring = griffe.Docstring(
                griffe.dynamic_import(cls.path).__doc__,
                parent=cls,
                parser=loader.docstring_parser,
                parser_options=loader.docstring_options,
            )

    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        """The star in a shape such as (B, C, *spatial) starts no emphasis."""
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace(", *", r", \*")
