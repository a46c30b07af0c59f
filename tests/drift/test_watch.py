from datetime import date, timedelta

import numpy as np

from timecut.drift.stale import with_freshness
from timecut.drift.watch import Notice, Watch, with_trouble

AS_OF, TODAY = date(2015, 6, 30), date(2026, 1, 1)
DAILY = [np.arange("2014-01-01", "2015-07-01", dtype="datetime64[D]")]
WATCH = Watch(545, AS_OF, TODAY)


def after(days, watch=WATCH, as_of=AS_OF, dates=DAILY):
    return with_freshness(watch, as_of, TODAY + timedelta(days), dates)


def test_data_is_stale_once_its_as_of_date_has_stood_still_for_over_45_days():
    assert after(45).open_alerts == ()
    stale = after(46)
    assert [alert.signal for alert in stale.open_alerts] == ["stale"]
    assert after(80, stale).outbox == stale.outbox


def test_stale_data_clears_when_it_moves():
    moved = after(80, after(46), as_of=date(2015, 7, 31))
    assert moved.open_alerts == ()
    assert [notice.event for notice in moved.outbox] == ["alert.opened", "alert.cleared"]


def test_replaying_an_old_file_is_not_stale():
    assert after(100, as_of=date(2015, 7, 31)).episodes == ()


def test_a_pause_no_longer_than_a_gap_in_the_data_is_not_stale():
    off_season = [DAILY[0][(DAILY[0] < np.datetime64("2014-02-01")) | (DAILY[0] >= np.datetime64("2014-09-01"))]]
    assert after(213, dates=off_season).episodes == ()
    assert len(after(214, dates=off_season).episodes) == 1


def test_a_mistyped_year_is_no_gap_in_the_data():
    assert len(after(46, dates=[*DAILY * 3, np.array(["1915-06-01", "2051-06-01"], "datetime64[D]")]).episodes) == 1


def test_the_same_trouble_is_told_once_a_month():
    notice = Notice("monitor.failed", "key", "No such file.")
    told = with_trouble(WATCH, notice, TODAY)
    assert with_trouble(told, notice, TODAY + timedelta(5)) == told
    assert len(with_trouble(told, notice, TODAY + timedelta(31)).outbox) == 2
