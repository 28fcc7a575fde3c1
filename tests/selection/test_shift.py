import numpy as np
from scipy.sparse import csr_array

from nodewise.selection.shift import Shift, Traits


def test_a_trait_that_every_node_has_is_no_difference():
    for labelled in range(20, 60):
        having = (csr_array(np.ones((count, 1), bool)) for count in (labelled, 78 - labelled))
        assert Shift.find([Traits(*having, str)]) is None
