import json
import random

import pytest
import tokenizers
from transformers import AutoTokenizer

from crawlmill.errors import UserError
from tests.trainer.chats import WORDS, assistant, user, write_rows
from trainer.chat import rows
from trainer.chat.format import ChatFormat, Kind
from trainer.post.examples import read_examples
from trainer.tokenizer.codec import Tokenizer, copy_tokenizer

OPEN, CLOSE = "<|reserved_special_token_0|>", "<|reserved_special_token_1|>"
TEMPLATES = {
    "none": None,
    "roles": "{% for m in messages %}OPEN{{ m.role }}\n{% generation %}{{ m.content }}"
    "{% endgeneration %}CLOSE{{ '\n' }}{% endfor %}"
    "{% if add_generation_prompt %}OPENassistant\n{% endif %}",
    "brackets": "{{ bos_token }}{% for m in messages %}{% if m.role == 'user' %}"
    "[Q] {{ m.content }} [A]{% else %} "
    "{{ m.content | trim }}{{ eos_token }}{% endif %}{% endfor %}",
}
TALK = [user("the river"), assistant("runs past 河水"), user("and?"), assistant("an old\nmill")]


def messages(talk):
    return rows.conversation({"messages": talk})


def with_template(source, folder, template):
    own = (
        {"chat_template": template.replace("OPEN", OPEN).replace("CLOSE", CLOSE)}
        if template
        else {}
    )
    copy_tokenizer(source, folder, **own)
    return ChatFormat(folder)


@pytest.fixture(params=TEMPLATES)
def chat(request, base, tmp_path_factory):
    return with_template(base.tokenizer, tmp_path_factory.mktemp("own"), TEMPLATES[request.param])


def test_the_tokens_are_those_of_transformers_and_only_replies_are_learned(chat, tmp_path):
    chat.save(tmp_path)
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    ids, kinds = chat.encode(messages(TALK))
    assert ids.tolist() == theirs.apply_chat_template(TALK)["input_ids"][: len(ids)]
    opened = theirs.apply_chat_template(TALK[:3], add_generation_prompt=True)["input_ids"]
    assert chat.prompt(messages(TALK)[:3]) == opened == ids[: len(opened)].tolist()
    learned = theirs.decode(ids[kinds == Kind.REPLY])
    assert "".join(learned.split()) == "runspast河水anoldmill"
    assert ids[kinds == Kind.END_OF_TURN].tolist() == [chat.stops[0]] * 2
    stops = json.loads((tmp_path / "generation_config.json").read_text())["eos_token_id"]
    assert stops == chat.stops == ChatFormat(tmp_path).stops


def test_no_text_becomes_a_special_token_or_changes_what_is_learned(chat):
    added = chat.tokenizer.backend.get_added_tokens_decoder()
    traps = [*(token.content for token in added.values()), *"\ufdd0\ufdd1\ufdd2\ufdd3", "1", "<|"]
    expected = [id_ for id_ in chat.encode(messages(TALK)).ids if id_ in added]
    draw = random.Random(0)
    for _ in range(50):
        texts = ["".join(draw.choices([*traps, "{{ 1 }}"], k=6)) for _ in TALK]
        talk = [turn | {"content": text} for turn, text in zip(TALK, texts, strict=True)]
        ids, kinds = chat.encode(messages(talk))
        assert [id_ for id_ in ids if id_ in added] == expected
        replies = (texts[1] + texts[3]).translate(dict.fromkeys(range(0xFDD0, 0xFDD4), "\ufffd"))
        assert chat.tokenizer.decode(ids[kinds == Kind.REPLY]).replace(" ", "") == replies.replace(
            " ", ""
        )


def test_training_sees_the_prompt_that_is_served_even_if_the_reply_would_change_it(tmp_path):
    """GPT-2's splitting keeps two line breaks together only at the end of a text."""
    backend = tokenizers.ByteLevelBPETokenizer()
    backend.train_from_iterator(["\n\n"] * 9 + WORDS, special_tokens=["</s>"], show_progress=False)
    Tokenizer(backend.to_str(), "</s>", "</s>").save(tmp_path)
    chat = ChatFormat(tmp_path)
    ids, kinds = chat.encode(messages(TALK[:2]))
    assert ids[kinds == Kind.CONTEXT].tolist() == chat.prompt(messages(TALK)[:1])
    assert chat.tokenizer.decode(ids[kinds == Kind.CONTEXT][-1:]) == "\n\n"


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{% for m in messages %}{{ m.content }}\n{% endfor %}", "no special token"),
        ("{{ raise_exception('roles must alternate') }}", "roles must alternate"),
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
        ("{% if %}", "template fails"),
    ],
)
def test_a_template_that_cannot_serve_is_refused(template, cause, base, tmp_path):
    with pytest.raises(UserError, match=cause):
        with_template(base.tokenizer, tmp_path, template)


def test_what_is_cut_or_skipped_is_counted(base, tmp_path):
    long, chat = "river " * 99, ChatFormat(base.tokenizer)
    texts = [("a", "b"), ("a", long), (long, "b"), ("a", " ")]
    path = write_rows(tmp_path / "a.jsonl", [{"prompt": p, "response": r} for p, r in texts])
    examples, counts = read_examples([path], chat, 40, in_pairs=False)
    assert counts == {"whole": 1, "cut": 1, "skipped_too_long": 1, "skipped_empty": 1}
    ends = {example.tokens == 40: example.sides[0].kinds[-1] for example in examples}
    assert ends == {True: Kind.REPLY, False: Kind.END_OF_TURN}

    write_rows(path, [{"prompt": "a", "chosen": "b", "rejected": r} for r in ("c", "b ", long)])
    _, counts = read_examples([path], chat, 40, in_pairs=True)
    assert counts == {"whole": 1, "skipped_same_reply": 1, "skipped_too_long": 1}
