import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from classifiers.building.sources import rows
from crawlmill.errors import UserError
from transforms.decontaminate import Decontaminate

LONG = "Which gas do green plants take from the air when they make sugar in bright sunlight?"
SHORT = "What keeps the moon in orbit around the earth?"
CHINESE = "绿色植物在阳光下制造糖分时会从空气中吸收哪一种气体并且释放出什么气体？"
ITEMS = [LONG, SHORT, "Why is it so?", CHINESE, "Add 1 2 3 4 5 6 7 8 9 10 11 12 13 14"]


@pytest.fixture(params=["jsonl", "json", "csv", "txt", "parquet"])
def stage(request, tmp_path):
    items = [{"Question": f"Question: {x}\nAnswer:", "choices": ["air", "gravity"]} for x in ITEMS]
    path = tmp_path / f"quiz.{request.param}"
    texts = {
        "jsonl": "\r\n\r\n".join(map(json.dumps, items)),
        "json": json.dumps(items, indent=2),
        "csv": "question;answer\r\n" + "".join(f"{item};air\r\n;\r\n" for item in ITEMS),
        "txt": "\r\n".join(ITEMS),
    }
    if request.param in texts:
        path.write_text(texts[request.param], encoding="utf-8-sig")
    else:
        pq.write_table(pa.Table.from_pylist(items), path)
    return Decontaminate(sets=str(path))


def test_finds_items_in_any_spelling(stage, make_document):
    def check(text):
        return stage.check(make_document(f"Some words before.\n{text} And more words after."))

    assert check(LONG.upper().replace(" ", ", ")).detail.startswith("quiz.")
    assert check(" ".join(LONG.split()[2:15]))
    assert check(SHORT)
    assert check(CHINESE[3:-3])
    assert not check(" ".join(LONG.split()[2:14]))
    assert not check("Why is it so? Count 1 2 3 4 5 6 7 8 9 10 11 12 13 14.")
    assert not check(CHINESE[:15])
    assert not stage.check(make_document("short"))


def test_mistakes(tmp_path):
    (path := tmp_path / "quiz.jsonl").write_text('{"question": "Why?"}\n')
    with pytest.raises(UserError, match="no item of 8 words"):
        Decontaminate(sets=str(path)).model_files()
    with pytest.raises(UserError, match="line 1: no 'prompt'; its keys are 'question'"):
        Decontaminate(sets=str(path), fields="prompt").model_files()


def test_on_a_real_set(shared_data, make_document):
    path = shared_data / "evals/arc_challenge.jsonl.xz"
    stage = Decontaminate(sets=str(path))
    quizzes = [f"Homework\n{item['context'][10:-8]}{item['choices'][0]}" for item in rows(path)]
    assert sum(bool(stage.check(make_document(quiz))) for quiz in quizzes) >= 0.98 * len(quizzes)
    texts = [row["text"] for row in rows(shared_data / "labels/edu-quality.jsonl.xz")][:500]
    assert not any(stage.check(make_document(text)) for text in texts)
