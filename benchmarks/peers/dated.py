"""fastdfs's aggregates before a cut-off, and pyg-lib's temporal sampler."""

import torch


def fastdfs_features(tables, manifest, examples, per, threads):
    """With its faster engine, DuckDB, and its default aggregates and depth."""
    import fastdfs
    import yaml
    from loguru import logger

    logger.remove()
    about = yaml.safe_load(manifest.read_text("utf-8"))["tables"]
    ids = {name: table["pkey"] for name, table in about.items()}
    keys = [
        (name, column, parent, ids[parent])
        for name, table in about.items()
        for column, parent in table.get("fkeys", {}).items()
    ]
    times = {name: table["time_col"] for name, table in about.items() if "time_col" in table}
    database = fastdfs.create_rdb(
        name="tables", tables=tables, primary_keys=ids, foreign_keys=keys, time_columns=times
    )
    examples = examples[[ids[per], "date"]].astype({ids[per]: str})
    return lambda: fastdfs.compute_dfs_features(
        rdb=database,
        target_dataframe=examples,
        key_mappings={ids[per]: f"{per}.{ids[per]}"},
        cutoff_time_column="date",
        config_overrides={"engine_path": ":memory:", "dfs2sql_threads": threads},
    ).drop(columns=examples.columns)


def pyg_latest(history, batches, cutoffs, fanouts):
    """Counts the sampled edges. ``history.rows`` must hold the edges' far ends."""
    from pyg_lib.sampler import neighbor_sample

    graph = torch.from_numpy(history.indptr), torch.from_numpy(history.rows)
    options = {"disjoint": True, "temporal_strategy": "last", "return_edge_id": False}
    options["edge_time"] = torch.from_numpy(history.times).long()
    # It takes edges up to and at a seed's time.
    seeds = list(zip(torch.from_numpy(batches), torch.from_numpy(cutoffs).long() - 1, strict=True))
    return lambda: [
        len(neighbor_sample(*graph, rows, list(fanouts), seed_time=times, **options)[0])
        for rows, times in seeds
    ]
