"""For each position in a sequence, the longest run from there that also starts earlier, in near-linear time.

After McCreight, "A Space-Economical Suffix Tree Construction Algorithm", JACM 23, 1976. A node is a suffix
here, not a substring, so that each position adds one entry to one hash table.
"""

import numpy as np

from whenwhere.common.compiling import kernel
from whenwhere.forecast.predictability.labels import Labels, home_slot, next_slot, table_bits


@kernel
def suffix_tree(visits: Labels) -> tuple[Labels, Labels]:
    """Suffix i shares `depth[i]` visits with suffix `parent[i]`, the earliest to share that many.

    >>> [column.tolist() for column in suffix_tree(np.array([0, 1, 0, 1, 0], np.uint32))]
    [[0, 0, 0, 1, 0], [0, 0, 3, 2, 1]]
    """
    n, bits = np.uint64(len(visits)), table_bits(len(visits))
    branches = np.zeros(1 << bits, np.uint32)
    parent, depth = np.zeros(n, np.uint32), np.zeros(n, np.uint32)
    one = earlier = shared = np.uint64(1)
    for position in range(1, len(visits)):
        i = np.uint64(position)
        if shared > 2:
            # What matched at i − 1 still matches one step on, but may also occur earlier.
            earlier, shared = earlier + one, shared - one
            while depth[earlier] >= shared:
                earlier = np.uint64(parent[earlier])
        else:
            earlier, shared = np.uint64(visits[i]), one
            if earlier == i:
                continue
        while i + shared < n:
            place = visits[i + shared]
            if place != visits[earlier + shared]:
                slot = home_slot((earlier * n + shared) * n + place, bits)
                branch = branches[slot]
                while branch and (
                    parent[branch] != earlier or depth[branch] != shared or visits[branch + shared] != place
                ):
                    slot = next_slot(slot, bits)
                    branch = branches[slot]
                if not branch:
                    branches[slot] = i
                    break
                earlier = np.uint64(branch)
            shared += one
        parent[i], depth[i] = earlier, shared
    return parent, depth
