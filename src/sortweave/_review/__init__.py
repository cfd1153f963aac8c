"""The part of a report in which a person reviews faults and marks readings."""

from sortweave._review._overview import overview_markup
from sortweave._review._section import review_section
from sortweave._review._traces import ShownFault, Trace
