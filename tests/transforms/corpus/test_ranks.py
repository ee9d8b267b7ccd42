import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from transforms.corpus import ranks, totals
from transforms.corpus.exchange import column

SCORES = st.sampled_from([-np.inf, -2.5, -0.01, -0.0, 0.0, 1e-6, 0.018, 0.99, 1, 1.01, 4.5])


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 3), SCORES), max_size=30), st.integers(1, 4))
def test_equals_counting_the_higher_scores(run_steps, rows, partitions):
    groups, scores = np.array([g for g, _ in rows], np.uint64), np.array([s for _, s in rows])

    def own(partition):
        documents = partition.documents("group", "score")
        return column(documents, "group"), column(documents, "score")

    steps = [lambda partition: ranks.offer_scores(partition, *own(partition)), totals.answer]
    done = run_steps(steps, pa.table({"group": groups, "score": scores}), partitions)
    shares = [share for partition in done for share in ranks.top_shares(partition, *own(partition))]
    assert shares == [((scores[groups == g] > s).sum() + 1) / (groups == g).sum() for g, s in rows]
