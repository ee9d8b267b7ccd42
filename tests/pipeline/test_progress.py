import sys

import pytest

from pipeline.engine.progress import ProgressBars


@pytest.mark.parametrize(("is_terminal", "count"), [(True, "2/2"), (False, "judge: 2 of 2 units")])
def test_progress_is_a_bar_or_a_line(capsys, monkeypatch, is_terminal, count):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    for visible in (False, True):
        with ProgressBars(visible) as progress:
            progress.say("[bold] stays")
            progress.update("judge", 1, 2)
            progress.update("judge", 2, 2)
        shown = capsys.readouterr().err
        assert [text in shown for text in ("[bold] stays", count)] == [visible, visible]
