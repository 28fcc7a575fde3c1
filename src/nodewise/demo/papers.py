"""Papers that mostly cite, and use the words of, their own topic."""

import numpy as np

_WORDS = {
    "astronomy": "orbit comet nebula quasar eclipse pulsar galaxy redshift meteor telescope",
    "botany": "pollen root fern seedling petal moss canopy orchid chlorophyll stem",
    "geology": "basalt fault magma sediment glacier quartz erosion mantle fossil crater",
    "music": "chord tempo fugue melody timbre cadence rhythm sonata harmony octave",
}
_COMMON = "survey model theory method origin structure pattern measure study history"


def files(papers: int = 800) -> dict[str, list[str]]:
    rng, names = np.random.default_rng(0), list(_WORDS)
    topics = rng.integers(len(names), size=papers)
    nodes, edges, truth = ["id,title,year,topic"], ["source,target"], ["id,topic"]
    for paper, topic in enumerate(topics):
        pools = [_WORDS[names[topic]], " ".join(_WORDS.values()), _COMMON]
        words = [rng.choice(pools[p].split()) for p in rng.choice(3, 5, p=[0.2, 0.35, 0.45])]
        label = "" if rng.random() > 0.1 else names[topic]
        nodes.append(f"p{paper},{' '.join(words).capitalize()},{rng.integers(1990, 2025)},{label}")
        truth.append(f"p{paper},{names[topic]}")
        odds = np.where(topics == topic, 10.0, 1.0) * (np.arange(papers) != paper)
        edges += [f"p{paper},p{cited}" for cited in rng.choice(papers, 3, False, odds / odds.sum())]
    return {"papers.csv": nodes, "citations.csv": edges, "true-topics.csv": truth}
