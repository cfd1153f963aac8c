"""Every benchmark row in one table. On a GPU: --device cuda --backends torch triton --check"""

from itertools import chain

import graph_conv
import networks
import owa
import owa_pool
from _table import main

if __name__ == "__main__":
    main(__doc__, chain(owa.rows(), owa_pool.rows(), graph_conv.rows(), networks.rows()))
