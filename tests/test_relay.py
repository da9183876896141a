import logging

from trdsl.errors import notices
from trdsl.relay import each_notice_once, no_warnings, notices_held, pass_on


def test_what_is_held_is_said_once_when_passed_on(caplog):
    with caplog.at_level(logging.INFO, "trdsl"), each_notice_once():
        notices.info("early")
        with notices_held() as heard:
            notices.info("early")
            with no_warnings():
                notices.warning("dropped")
                notices.info("late")
            notices.warning("kept")
        assert caplog.messages == ["early"]
        pass_on(heard * 2)
    assert caplog.messages == ["early", "late", "kept"]
