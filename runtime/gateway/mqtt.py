"""The stream over MQTT 5: a message on TOPIC/request/NAME is answered on TOPIC/answer/NAME."""

import asyncio
import json
import random
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from runtime.errors import InputError
from runtime.gateway.deliveries import Deliveries
from runtime.gateway.links import Health, log
from runtime.gateway.stream import FIELDS, Message, Stream
from runtime.limits import MAX_JSON_LINE_BYTES
from runtime.recommender import Recommender

PASSWORD_VARIABLE = "MQTT_PASSWORD"
PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE_S = 30
LONGEST_RETRY_S = 30
STILL_THE_SAME_SITUATION_S = 60
SESSION_NEVER_EXPIRES = 2**32 - 1


class Broker(NamedTuple):
    host: str
    port: int
    tls: bool
    username: str | None

    @classmethod
    def at(cls, url: str) -> "Broker":
        try:
            parts = urlsplit(url if "//" in url else f"mqtt://{url}")
            if parts.password is None and parts.hostname and parts.hostname.encode("idna") and not parts.path[1:]:
                username = parts.username and unquote(parts.username)
                return cls(parts.hostname, parts.port or PORTS[parts.scheme], parts.scheme == "mqtts", username)
        except (ValueError, KeyError):
            pass
        raise InputError(
            f"Write --mqtt as mqtt://[USER@]HOST[:PORT], or mqtts:// for TLS. A password goes in ${PASSWORD_VARIABLE}."
        )


class MqttLink:
    """The broker keeps the session, and so what is sent while the gateway is down.

    paho's thread waits for each answer, and acknowledges a message only after that.
    """

    def __init__(
        self, recommender: Recommender, stream: Stream, broker: Broker, password: str | None, topic: str, record: Path
    ) -> None:
        if not topic or set(topic) & set("+#\0"):
            raise InputError(f"--mqtt-topic must be the start of a topic, without + or #, not {topic!r}.")
        self._recommender, self._stream, self._broker, self._topic = recommender, stream, broker, topic
        self._deliveries = Deliveries(record)
        self._health = Health(f"the MQTT broker at {broker.host}")
        self._subscription = 0
        self._was_long_away = False
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, f"cars-serve-{topic}", protocol=MQTTProtocolVersion.MQTTv5
        )
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_subscribe, client.on_disconnect = self._on_subscribe, self._on_disconnect
        client.on_message = self._on_message
        client.will_set(f"{topic}/status", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, LONGEST_RETRY_S)
        if broker.username:
            client.username_pw_set(broker.username, password)
        if broker.tls:
            client.tls_set()

    def status(self) -> Message:
        return self._health.as_json()

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        session = Properties(PacketTypes.CONNECT)
        session.SessionExpiryInterval, session.ReceiveMaximum = SESSION_NEVER_EXPIRES, 1
        session.MaximumPacketSize = 2 * MAX_JSON_LINE_BYTES
        self._client.connect_async(
            self._broker.host, self._broker.port, KEEPALIVE_S, clean_start=False, properties=session
        )
        self._client.loop_start()
        try:
            await asyncio.Event().wait()
        finally:
            self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
            await asyncio.to_thread(self._client.loop_stop)

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: ReasonCode, offered: Any) -> None:
        if reason.is_failure:
            self._health.down(f"It refused the connection: {reason}.")
            return
        self._was_long_away = self._deliveries.seconds_away() > STILL_THE_SAME_SITUATION_S
        self._subscribe(numbered=getattr(offered, "SubscriptionIdentifierAvailable", True))

    def _subscribe(self, numbered: bool) -> None:
        # What the broker has held carries the number of an earlier connection's subscription.
        properties = Properties(PacketTypes.SUBSCRIBE)
        if numbered:
            properties.SubscriptionIdentifier = self._subscription = random.randrange(1, 2**28)
        self._client.subscribe(f"{self._topic}/request/+", qos=1, properties=properties)

    def _on_subscribe(self, client: Client, _: Any, packet: int, reasons: list[ReasonCode], properties: Any) -> None:
        if reasons[0].is_failure:
            self._health.down(f"It refused the subscription to {self._topic}/request/+: {reasons[0]}.")
            self._loop.call_soon_threadsafe(
                self._loop.call_later, LONGEST_RETRY_S, self._subscribe, self._subscription > 0
            )
            return
        self._health.up()
        client.publish(f"{self._topic}/status", "online", qos=1, retain=True)

    def _on_connect_fail(self, *_: Any) -> None:
        self._health.down(
            "It cannot be reached, or its certificate is not trusted." if self._broker.tls else "It cannot be reached."
        )

    def _on_disconnect(self, client: Client, _: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if self._health.connected:
            self._deliveries.mark_listening()
            if reason.is_failure:
                self._health.down(f"The connection was lost: {reason}.")

    def _on_message(self, client: Client, _: Any, delivery: MQTTMessage) -> None:
        if delivery.retain:  # it would count again at every reconnection
            return
        try:
            answer = asyncio.run_coroutine_threadsafe(self._answer(delivery), self._loop).result()
            name = delivery.topic.rpartition("/")[2]
            client.publish(f"{self._topic}/answer/{name}", json.dumps(answer), qos=1)
        except Exception:  # it would end paho's thread, and the broker would send the message again for ever
            log.exception("An MQTT message could not be answered.")

    async def _answer(self, delivery: MQTTMessage) -> Message:
        message = _well_formed(payload := bytes(delivery.payload))
        if message is None:
            return self._stream.answer_line(payload)  # which says what is wrong
        echo = {"id": message["id"]} if type(message.get("id")) in (str, int) else {}
        numbers = getattr(delivery.properties, "SubscriptionIdentifier", [self._subscription])
        if self._was_long_away and self._subscription not in numbers:
            self._detach_from_now(message)
        if message["type"] == "feedback" and message.get("event_id") is None:
            content = delivery.topic.encode() + b"\0" + payload
            try:
                message["event_id"] = self._deliveries.event_id(
                    content, delivery.mid, duplicate=delivery.dup, has_id=bool(echo)
                )
            except OSError as error:
                return echo | {"ok": False, "error": f"The feedback cannot be stored: {error}.", "retry": True}
        return self._stream.answer(message)

    def _detach_from_now(self, message: Message) -> None:
        """Nobody knows when a held message was sent, so it must not be taken for the present situation."""
        if message["type"] in ("feedback", "skip") and isinstance(context := message.get("context") or {}, dict):
            message["context"] = dict.fromkeys(self._recommender.bundle.context.names) | context
        elif message["type"] == "readings" and isinstance(readings := message.get("readings"), dict):
            message["readings"] = {
                name: reading if isinstance(reading, dict) and reading.get("time") else None
                for name, reading in readings.items()
            }


def _well_formed(payload: bytes) -> Message | None:
    try:
        message = json.loads(payload) if len(payload) <= MAX_JSON_LINE_BYTES else None
    except (ValueError, RecursionError):
        return None
    return message if isinstance(message, dict) and message.get("type") in list(FIELDS) else None
