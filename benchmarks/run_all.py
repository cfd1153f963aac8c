"""Every benchmark row in one table. On a GPU: --device cuda --backends torch triton --check"""

from itertools import chain

import dense
import graph_conv
import networks
import owa
import owa_pool
from _table import main

if __name__ == "__main__":
    parts = owa, owa_pool, graph_conv, dense, networks
    main(__doc__, chain.from_iterable(part.rows() for part in parts))
