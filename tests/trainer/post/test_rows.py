import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crawlmill.errors import UserError
from tests.trainer.chats import assistant, user, write_rows
from trainer.chat import rows
from trainer.post.answers import final_answer

SYSTEM = {"role": "system", "content": "Be brief."}
WHOLE = [SYSTEM, user("Add\n\n1 1"), assistant("2")]
SHARE_GPT = [{"from": "human", "value": "Add\n\n1 1"}, {"from": "gpt", "value": "2"}]
FORMS = [
    {"messages": WHOLE},
    {"messages": [SYSTEM, {"Role": "User", "content": "Add\n\n1 1"}, assistant("2")]},
    {"system": "Be brief.", "conversations": SHARE_GPT},
    {"system": "Be brief.", "instruction": "Add", "input": "1 1", "output": "2"},
    {"system": "Be brief.", "question": "Add\n\n1 1", "answer": "2"},
    {"prompt": WHOLE[:2], "completion": WHOLE[2:]},
]


def test_every_form_in_every_kind_of_file_gives_the_same_conversation(tmp_path):
    parts = {"messages": [*WHOLE[:2], assistant([{"type": "text", "text": "2"}])]}
    write_rows(tmp_path / "a.jsonl", [*FORMS, parts])
    (tmp_path / "b.json").write_text("\ufeff" + json.dumps(FORMS, indent=2), newline="\r\n")
    pq.write_table(pa.Table.from_struct_array(pa.array(FORMS)), tmp_path / "c.parquet")
    found = [rows.as_json(messages) for _, messages in rows.read([tmp_path], rows.conversation)]
    assert found == [WHOLE] * (3 * len(FORMS) + 1)
    assert [rows.as_json(rows.prompt(row)) for row in FORMS] == [WHOLE[:2]] * len(FORMS)


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "Add", "chosen": "2", "rejected": "3"},
        {"prompt": [user("Add")], "chosen": [assistant("2")], "rejected": assistant("3")},
        {"chosen": [user("Add"), assistant("2")], "rejected": [user("Add"), assistant("3")]},
        {"prompt": "Add", "chosen": [user("Add"), assistant("2")], "rejected": "3"},
        {
            "conversations": [{"from": "human", "value": "Add"}],
            "chosen": SHARE_GPT[1],
            "rejected": 3,
        },
        {"instruction": "Add", "input": "", "chosen": "2", "rejected": "3"},
    ],
)
def test_every_form_gives_the_same_pair(row):
    assert [*map(rows.as_json, rows.pair(row))] == [[user("Add"), assistant(n)] for n in "23"]


@pytest.mark.parametrize(
    ("parse", "row", "cause"),
    [
        (rows.conversation, {"text": "Hello"}, "its keys are 'text'"),
        (rows.conversation, {"messages": "Hello"}, "a list of messages"),
        (rows.conversation, {"messages": []}, "is empty"),
        (rows.conversation, {"messages": [user("Hello")]}, "no message is the assistant's"),
        (rows.conversation, {"messages": [{"role": "cook", "content": ""}]}, "role 'cook'"),
        (rows.conversation, {"messages": [user(None)]}, r"text in 'messages\[0\]'"),
        (rows.conversation, {"messages": [assistant("") | {"tool_calls": [1]}]}, "tool_calls"),
        (rows.conversation, {"instruction": "a", "output": "b", "history": ["c"]}, "history"),
        (rows.pair, {"prompt": "Add", "chosen": "2"}, "a reply in 'rejected'"),
        (rows.pair, {"chosen": "2", "rejected": "3"}, "expected one of"),
        (rows.pair, {"prompt": "Add", "chosen": WHOLE, "rejected": "3"}, "differ before"),
        (rows.pair, {"messages": WHOLE, "chosen": "2", "rejected": "3"}, "end with a reply"),
        (rows.prompt, {"messages": [assistant("2")]}, "no message is the user's"),
    ],
)
def test_a_bad_row_is_named_by_file_and_line(parse, row, cause, tmp_path):
    good = {"prompt": "Add", "completion": "2", "chosen": "2", "rejected": "3"}
    with pytest.raises(UserError, match=f"rows.jsonl, line 2: .*{cause}"):
        list(rows.read([write_rows(tmp_path / "rows.jsonl", [good, row])], parse))


@pytest.mark.parametrize(
    ("reply", "answer", "is_right"),
    [
        ("3 + 4 = 7\n#### 7", "It is <<3+4=7>>7.\n#### 7", True),
        ("#### 1,200 dollars, or 12 each", "#### 1200", True),
        ("She pays $1,200.00.", "#### 1,200", True),
        ("\\boxed{0.5} after 3 steps", "1/2", True),
        ("#### Steps\nSo it is 10-3", 3, True),
        ("It is -3", 3, False),
        ("It is -$3", -3, True),
        ("It is .5", 5, False),
        ("7, or maybe 8", 7, False),
        ("#### 72", 7, False),
        ("#### 1/0", 1, False),
        ("no number", 0, False),
        ("I think\n#### PARIS.", "Paris", True),
        ("Not Paris", "Paris", False),
    ],
)
def test_the_final_answer_is_checked(reply, answer, is_right):
    assert final_answer(reply, {"answer": answer}) is is_right
