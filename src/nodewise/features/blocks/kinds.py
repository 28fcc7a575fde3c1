"""Every converter: by its name in a model file, and by the role that calls for it."""

from nodewise.features.blocks import vectors
from nodewise.features.blocks.base import Block
from nodewise.features.blocks.categories import Category, Tags
from nodewise.features.blocks.dates import Date
from nodewise.features.blocks.numbers import Boolean, Number
from nodewise.features.blocks.sentences import Sentences
from nodewise.features.blocks.text import Text
from nodewise.features.cells import Cells

KINDS: dict[str, type[Block]] = {
    kind.kind: kind
    for kind in (
        *(Number, Boolean, Category, Tags, Date, Text, Sentences),
        *(vectors.DenseVector, vectors.SparseVector, vectors.Bag, vectors.ColumnBag),
    )
}


def fit_block(cells: Cells, role: str, text_model: str | None) -> Block:
    if role == "bag":
        return vectors.Bag([cells.name], vectors.sample(cells).shape[1])
    if role == "vector":
        return vectors.fit_vector(cells.name, vectors.sample(cells))
    if role == "text" and text_model:
        return Sentences.fit(cells, text_model)
    simple = {kind.role: kind.fit for kind in (Number, Boolean, Category, Tags, Date, Text)}
    return simple[role](cells)
