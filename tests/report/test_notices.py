from bugs_cli.api.notices import failure_notice
from bugs_cli.errors import Notice, Source, Span
from bugs_cli.report.notices import EXCERPT_WIDTH, render


def marking(text, part):
    start = text.index(part)
    return Span(Source("m.bug", text), start, start + len(part))


def marked(notice):
    """The characters that stand above the carets."""
    line, carets = render(notice).splitlines()[-2:]
    return "".join(c for c, mark in zip(line, carets, strict=False) if mark == "^")


def test_a_full_message():
    span = marking("model {\n  for (i in 1:N) {\n    r[i] ~ dbin(p, n)\n  }\n}", "r[i]")
    notice = Notice("r[7] is too large", span, "with i = 7", ("r is data",), "swap them", "error")
    assert render(notice).splitlines() == [
        "error: r[7] is too large",
        "  --> m.bug:3:5",
        "   |",
        " 2 |   for (i in 1:N) {",
        " 3 |     r[i] ~ dbin(p, n)",
        "   |     ^^^^ with i = 7",
        "   |",
        "note: r is data",
        "hint: swap them",
    ]


def test_a_message_with_no_place_is_one_line():
    assert render(Notice("odd")) == "warning: odd"


def test_carets_follow_tabs_and_stop_at_the_end_of_the_line():
    assert marked(Notice("", marking("\t\tx <-\ty +\r\n z", "y +\r\n z"))) == "y +"


def test_carets_count_wide_characters_twice_and_accents_not_at_all():
    lines = render(Notice("", marking("\u5e74e\u0301 <- \u9f62", "\u9f62"))).splitlines()
    assert lines[-1] == "   | " + " " * len("..e <- ") + "^^"


def test_a_very_long_line_is_cut_around_the_mark():
    notice = Notice("", marking("1, " * 10_000 + "oops" + ", 2" * 10_000, "oops"))
    assert marked(notice) == "oops"
    assert max(map(len, render(notice).splitlines())) < EXCERPT_WIDTH + 20


def test_the_end_of_a_file_can_be_marked():
    assert render(Notice("", Span(Source("m", "a\n"), 2, 2))).endswith("| ^")


def test_users_text_cannot_drive_the_terminal():
    text = render(Notice("[red]\x1b[2J", marking("a \x1b]0;title\x07 b", "b")))
    assert "\x1b" not in text and "\x07" not in text and "[red]" in text


def test_a_system_error_names_its_file():
    notice = failure_notice(OSError(28, "No space left on device", "out.txt"))
    assert render(notice) == "error: out.txt: No space left on device"
