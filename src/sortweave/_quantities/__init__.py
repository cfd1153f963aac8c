"""What each column measures: a level, an amount, a counter, a direction or a state."""

from sortweave._quantities._columns import Quantities, pack_quantity, unpack_quantity
from sortweave._quantities._counter import Counter
from sortweave._quantities._declared import KINDS, Declared, Key, by_column, column_name
from sortweave._quantities._evidence import Column
from sortweave._quantities._finding import MOST_DECLARED_STATES, find_quantities
from sortweave._quantities._quantity import Amount, Direction, Level, Quantity, State
from sortweave._quantities._schedule import Schedule, wall_times
