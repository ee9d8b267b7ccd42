"""Programs on crawlmill's Python API. Each imports only what it needs, since that is timed too."""

import sys
from itertools import islice
from pathlib import Path

SEQ_LEN, BATCH_TOKENS = 4096, 2**19


def api(crawl: str, out: str) -> None:
    from pipeline.curate import curate
    from pipeline.runners import Runner

    curate([crawl], f"{out}/corpus", runner=Runner(workers=1))


def beam(crawl: str, out: str) -> None:
    """The pipeline of docs/beam.md, with the stages of `curate` alone."""
    import apache_beam

    from pipeline.beam import Apply, ReadCrawl, WriteCorpus
    from pipeline.recipe_files import load_recipe

    filters = (recipe := load_recipe("default")).stages()
    dedups = [filters.pop(name) for name in ("url_dedup", "minhash", "line_dedup")]
    with apache_beam.Pipeline("FnApiRunner") as pipeline:
        _ = (
            pipeline
            | ReadCrawl(crawl, recipe=recipe)
            | "Filter" >> Apply(*filters.values(), work=f"{out}/work")
            | "Deduplicate" >> Apply(*dedups, work=f"{out}/work")
            | WriteCorpus(f"{out}/corpus")
        )


def load(corpus: str, tokens: str) -> None:
    from trainer.config.loading import load_config
    from trainer.data import loader
    from trainer.data.corpus import list_shards
    from trainer.data.dataset import open_dataset, planned_sources
    from trainer.data.token_cache import stored_tokenizer
    from trainer.schedule import plan

    steps = int(tokens) // BATCH_TOKENS
    train = f"train={{steps: {steps}, seq_len: {SEQ_LEN}, batch_tokens: {BATCH_TOKENS}}}"
    config = load_config("tiny", [train, "optimizer.warmup_steps=0"], [corpus])
    [folder] = Path(corpus, "tokens").iterdir()
    shards, sources = list_shards(config.data.corpora), planned_sources(config)
    tokenizer = stored_tokenizer(str(folder))
    dataset = open_dataset(shards, tokenizer, config.data, sources, seed=0, cache=str(folder))
    drawn = islice(loader.steps(dataset, plan(config)[0], loader.Slot(), {}, {}), steps)
    print(sum(len(batch.inputs) for step in drawn for batch in step.batches))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
