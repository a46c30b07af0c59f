from timecut.drift.alert import Alert
from timecut.drift.watch import Notice
from timecut.notify import marked, message_of, send

MOVED = Notice.of(Alert("feature", "court", "2020-01", "It moved."), 0)


def test_news_that_targets_share_is_told_once():
    cleared = Notice.of(Alert("calibration", None, "2019-05", "It was off.", early=True, cleared="2020-01"), 1)
    assert message_of("suits", [("a", MOVED), ("b", MOVED), ("b", cleared)]) == (
        "timecut suits: 1 alert opened, 1 alert cleared",
        "a, b: Feature alert on court, 2020-01. It moved.\n\n"
        "b: The early calibration alert of 2019-05 cleared in 2020-01.",
    )


def test_a_notice_leaves_the_outbox_only_when_every_address_has_had_it():
    once = marked([MOVED], "mail", ["mail", "slack"])
    assert marked(once, "mail", ["mail", "slack"]) == once != ()
    assert marked(once, "slack", ["mail", "slack"]) == ()


def test_an_unusable_address_is_named_by_its_position_before_there_is_any_news(monkeypatch, caplog, capfd):
    monkeypatch.delenv("NO_SUCH_HOOK", raising=False)
    assert (
        "address 2: the environment variable NO_SUCH_HOOK is not set" in send("${NO_SUCH_HOOK}", 2, "suits", []).message
    )
    message = send("nonsense://s3cr3t", 1, "suits", []).message
    assert "address 1 is not a URL" in message
    assert "s3cr3t" not in message + caplog.text + "".join(capfd.readouterr())
