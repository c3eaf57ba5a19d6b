"""What crosses a channel, and what does not."""

import io
import socket

import msgspec
import pytest

from lmplay.engine import channel
from lmplay.engine.channel import Channel, SocketChannel, encode
from lmplay.engine.run import Steer
from lmplay.engine.worker import Drop

PAUSE, STOP = Steer("pause"), Steer("stop")


def received(data):
    return list(Channel(io.BytesIO(data), io.BytesIO()).receive(Steer))


def test_a_message_that_is_cut_off_anywhere_ends_the_channel_quietly():
    for kept in range(len(encode(STOP))):
        assert received(encode(PAUSE) + encode(STOP)[:kept]) == [PAUSE]


@pytest.mark.parametrize("message", [Drop(1), Steer("explode")])
def test_who_expects_json_takes_neither_a_pickle_nor_another_type(message):
    with pytest.raises(msgspec.DecodeError):
        received(encode(message))


def test_json_over_the_limit_ends_the_channel(monkeypatch):
    monkeypatch.setattr(channel, "LONGEST_JSON", len(msgspec.json.encode(STOP)))
    assert received(encode(STOP) + encode(PAUSE) + encode(STOP)) == [STOP]


def test_an_end_that_has_closed_can_still_be_answered():
    ours, theirs = map(SocketChannel, socket.socketpair())
    ours.send(PAUSE)
    ours.close()
    ours.send(STOP)
    assert list(theirs.receive(Steer)) == [PAUSE]
    theirs.send(STOP)
    theirs.close()
    assert list(ours.receive(Steer)) == [STOP]
