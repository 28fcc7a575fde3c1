import numpy as np
import pytest

from nodewise.io.texts import Texts


def test_it_does_what_an_array_does_but_change():
    cells = np.array(["b", "a", "c"], object)
    texts = Texts.of(cells)
    assert texts.size == 3 and texts.argsort().tolist() == [1, 0, 2]
    assert texts.reshape(-1, 1).tolist() == texts[:, None].tolist() == [["b"], ["a"], ["c"]]
    with pytest.raises(IndexError):
        texts[np.array([True, False])]
    with pytest.raises(TypeError, match="copy"):
        texts[0] = None
    with pytest.raises(ValueError, match="read-only"):
        texts.sort()
