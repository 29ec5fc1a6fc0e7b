from crmpy.durations import DAY, seconds_in


def test_units_may_be_short_or_plural():
    typed = "5s", "2 Secs", "1.5m", "3 mins", "1 hour", "2 weeks"
    assert list(map(seconds_in, typed)) == [5, 2, 90, 180, 3600, 14 * DAY]


def test_another_unit_is_not_taken_for_minutes():
    assert {seconds_in(it) for it in ("500ms", "2 months", "3 mo", "7")} == {None}
