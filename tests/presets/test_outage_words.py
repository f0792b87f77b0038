import pytest

from tracker.presets.outages import is_outage


@pytest.mark.parametrize(
    ("error", "expected"),
    [("上游返回HTTP 503错误", True), ("接続がECONNRESETで失敗", True), ("返回HTTP 5030错误", False)],
)
def test_a_status_is_read_inside_text_with_no_spaces(error, expected):
    assert is_outage(error) is expected
