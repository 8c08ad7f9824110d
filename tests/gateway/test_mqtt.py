"""cars-serve against a real broker on loopback."""

import json
import os
import queue
import signal
import socket
import subprocess
import threading
from contextlib import closing, suppress

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.serving import PATIENCE_S
from tests.gateway.waiting import eventually, free_port, wait_for_port
from tests.programs import require_tool

FEEDBACK = {"type": "feedback", "user": "ana", "item": "amber-cafe"}
PUBACK = 0x40


class Broker:
    def __init__(self, folder):
        self.program, self.config, self.port = require_tool("mosquitto"), folder / "mosquitto.conf", free_port()
        self.url, self.process = f"mqtt://127.0.0.1:{self.port}", None

    def start(self, anonymous="true"):
        self.close()
        self.config.write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous {anonymous}\nlog_dest none\n")
        self.process = subprocess.Popen([self.program, "-c", self.config])
        wait_for_port(self.process, self.port)

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Sender:
    """Speaks MQTT 3.1.1, as most devices do."""

    def __init__(self, broker):
        self.answers, self.status = queue.Queue(), None
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.message_callback_add("cars/answer/test", lambda *given: self.answers.put(given[2].payload))
        self.client.message_callback_add("cars/status", lambda *given: setattr(self, "status", given[2].payload))
        self.client.connect("127.0.0.1", broker.port)
        self.client.subscribe([("cars/status", 1), ("cars/answer/test", 1)])
        self.client.loop_start()

    def send(self, message, retain=False):
        payload = message if isinstance(message, bytes) else json.dumps(message)
        self.client.publish("cars/request/test", payload, qos=1, retain=retain).wait_for_publish(PATIENCE_S)

    def answer(self):
        return json.loads(self.answers.get(timeout=PATIENCE_S))

    def ask(self, message):
        self.send(message)
        return self.answer()

    def wait_for(self, status):
        eventually(lambda: self.status == status)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


class LossyWire:
    """Stands between the gateway and the broker, and loses the gateway's acknowledgements while `losing`."""

    def __init__(self, broker):
        self.listener, self.losing, self.ends = socket.create_server(("127.0.0.1", 0)), True, []
        self.url = f"mqtt://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._accept, args=[broker.port], daemon=True).start()

    def _accept(self, port):
        with suppress(OSError):
            while True:
                self.ends = ends = [self.listener.accept()[0], socket.create_connection(("127.0.0.1", port))]
                for source, sink in (ends, ends[::-1]):
                    threading.Thread(target=self._carry, args=[source, sink, source is ends[0]], daemon=True).start()

    def _carry(self, source, sink, from_gateway):
        with suppress(OSError), source.makefile("rb") as packets:
            while head := packets.read(2):
                while head[-1] & 0x80:
                    head += packets.read(1)
                body = packets.read(sum((byte & 0x7F) << 7 * place for place, byte in enumerate(head[1:])))
                if not (self.losing and from_gateway and head[0] == PUBACK):
                    sink.sendall(head + body)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def cut_and_mend(self):
        self.ends[0].shutdown(socket.SHUT_RDWR)
        self.losing = False

    def close(self):
        self.listener.close()


@pytest.fixture
def broker(tmp_path):
    with closing(Broker(tmp_path)) as broker:
        broker.start()
        yield broker


@pytest.fixture
def sender(broker):
    with closing(Sender(broker)) as sender:
        yield sender


def events_of(server):
    return server.ask("history", user="ana")["events"]


def test_messages_are_answered_in_the_same_context_as_over_http(serve, broker, sender):
    sender.send(FEEDBACK, retain=True)
    server = serve("--mqtt", broker.url)
    sender.wait_for(b"online")
    assert sender.ask({"type": "readings", "readings": {"weather": 61}}) == {"ok": True}
    request = {"user": "ana", "k": 3, "context": {"time": "2025-06-07T10:30:00+02:00"}}
    answer = sender.ask({"type": "recommend", "id": 7, **request})
    assert answer == server.ask("recommend", id=7, **request)
    assert answer["context"]["weather"] == "rain"
    assert [sender.ask(bad)["ok"] for bad in (b"\xff{", b"[]", {"type": []}, {"type": "feedback"})] == [False] * 4
    assert events_of(server) == []

    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(30) == 0
    sender.wait_for(b"offline")


@pytest.mark.parametrize("killed", [False, True], ids=["reconnecting", "killed"])
def test_a_feedback_counts_once_when_the_gateways_acknowledgement_is_lost(serve, broker, sender, killed):
    with closing(LossyWire(broker)) as wire:
        server = serve("--mqtt", wire.url)
        sender.wait_for(b"online")
        first = sender.ask(FEEDBACK)
        if killed:
            server.process.kill()
            server.process.wait()
            server = serve("--mqtt", broker.url)
        else:
            wire.cut_and_mend()
        assert sender.answer() == first  # the broker has sent it again
        assert [event["id"] for event in events_of(server)] == [first["event_id"]]


def test_a_senders_repeat_counts_once_if_it_has_an_id_and_a_second_use_counts_twice(serve, broker, sender):
    server = serve("--mqtt", broker.url)
    sender.wait_for(b"online")
    for message, stored in ((FEEDBACK | {"id": 1}, 1), (FEEDBACK | {"event_id": "own"}, 2), (FEEDBACK, 4)):
        assert [sender.ask(message)["ok"], sender.ask(message)["ok"]] == [True, True]
        assert len(events_of(server)) == stored


@pytest.mark.parametrize("long_ago", [False, True])
def test_what_is_sent_while_the_gateway_is_down_is_kept_and_not_taken_for_the_present(
    serve, broker, sender, tmp_path, long_ago
):
    server = serve("--mqtt", broker.url)
    sender.wait_for(b"online")
    server.process.terminate()
    server.process.wait()
    sender.send({"type": "readings", "readings": {"weather": 61}})
    sender.send(FEEDBACK)
    sender.send(FEEDBACK | {"context": {"time": "2025-06-07T10:30:00+02:00"}})
    if long_ago:
        os.utime(tmp_path / "profiles.sqlite.mqtt", (0, 0))
    server = serve("--mqtt", broker.url)
    assert [sender.answer()["ok"] for _ in range(3)] == [True] * 3
    sender.wait_for(b"online")
    assert sender.ask(FEEDBACK)["ok"]
    undated, dated, live = events_of(server)
    assert (dated["time"], dated["labels"]["part_of_day"]) == ("2025-06-07T10:30:00+02:00", "morning")
    assert ("part_of_day" in undated["labels"], "part_of_day" in live["labels"]) == (not long_ago, True)
    assert ["weather" in event["labels"] for event in (undated, dated, live)] == [not long_ago] * 3


def test_it_outlasts_a_broker_that_refuses_it_or_is_away(serve, broker):
    broker.close()
    server = serve("--mqtt", broker.url)
    eventually(lambda: "cannot be reached" in str(server.status()["mqtt"]["error"]))
    broker.start()
    eventually(lambda: server.status()["mqtt"]["connected"])
    broker.start(anonymous="false")
    eventually(lambda: "refused the connection" in str(server.status()["mqtt"]["error"]))
    broker.start()
    with closing(Sender(broker)) as sender:
        sender.wait_for(b"online")
        assert sender.ask(FEEDBACK)["ok"]
