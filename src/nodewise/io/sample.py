"""The demo's graph: made-up papers that mostly cite, and use the words of, their own topic."""

from pathlib import Path

import numpy as np

from nodewise.files.atomic import whole_file

_WORDS = {
    "astronomy": "orbit comet nebula quasar eclipse pulsar galaxy redshift meteor telescope",
    "botany": "pollen root fern seedling petal moss canopy orchid chlorophyll stem",
    "geology": "basalt fault magma sediment glacier quartz erosion mantle fossil crater",
    "music": "chord tempo fugue melody timbre cadence rhythm sonata harmony octave",
}
_COMMON = "survey model theory method origin structure pattern measure study history"


def write_sample(folder: Path, papers: int = 800) -> tuple[Path, Path, dict[str, str]]:
    """Write the node and edge tables. Returns their paths, and the topics that were left blank."""
    rng, names = np.random.default_rng(0), list(_WORDS)
    topics = rng.integers(len(names), size=papers)
    nodes, edges, hidden = ["id,title,year,topic"], ["source,target"], {}
    for paper, topic in enumerate(topics):
        pools = [_WORDS[names[topic]], " ".join(_WORDS.values()), _COMMON]
        words = [rng.choice(pools[p].split()) for p in rng.choice(3, 5, p=[0.2, 0.35, 0.45])]
        if rng.random() > 0.1:
            hidden[f"p{paper}"] = names[topic]
        label = "" if f"p{paper}" in hidden else names[topic]
        nodes.append(f"p{paper},{' '.join(words).capitalize()},{rng.integers(1990, 2025)},{label}")
        odds = np.where(topics == topic, 10.0, 1.0) * (np.arange(papers) != paper)
        edges += [f"p{paper},p{cited}" for cited in rng.choice(papers, 3, False, odds / odds.sum())]
    paths = folder / "papers.csv", folder / "citations.csv"
    for path, lines in zip(paths, (nodes, edges), strict=True):
        content = "\n".join([*lines, ""]).encode()
        if not (path.is_file() and path.read_bytes() == content):
            with whole_file(path) as draft:
                draft.write_bytes(content)
    return *paths, hidden
