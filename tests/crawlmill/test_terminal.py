from crawlmill.terminal import printable, printable_lines, table


def test_what_a_terminal_would_obey_is_spelled_out():
    assert printable("a\x1b[2J\r\n\u202e\x9b\ud800") == r"a\x1b[2J\r\n\u202e\x9b\ud800"
    assert printable_lines("a\r\nb") == "a\\r\nb"
    assert table(["name", "n"], [["a\nb", "10"]]) == "name   n\na\\nb  10"


def test_writing_of_any_script_stays():
    text = "می\u200cخواهم\t日本\u3000語 10\u202f000\xa0€ 👩\u200d💻"
    assert printable(text) == text
