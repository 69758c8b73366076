"""What the link takes from a socket, whatever the broker or the network does."""

import socket

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from twin.service.link import Link

PING_ANSWER = b"\xd0\x00"


@pytest.fixture
def make_client():
    """A client that takes itself for connected, and the other end of its socket."""
    sockets = []

    def make(protocol):
        client = Client(CallbackAPIVersion.VERSION2, protocol=protocol)
        client._sock, other = pair = socket.socketpair()
        client._sock.setblocking(False)
        sockets.extend(pair)
        return client, other

    yield make
    for each in sockets:
        each.close()


@pytest.mark.parametrize("protocol", [MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311])
@pytest.mark.parametrize("piece", [1, 7, 50_000])
def test_messages_are_whole_however_the_stream_is_cut(make_client, protocol, piece):
    writer, written = make_client(protocol)
    properties = None
    if protocol == MQTTProtocolVersion.MQTTv5:
        properties = Properties(PacketTypes.PUBLISH)
        properties.UserProperty = ("long", "x" * 200)
    sent = [("a/ü", b"", False, 0), ("b", bytes(range(200)), True, 1), ("c" * 300, b"z" * 17_000, False, 1)]
    stream = b""
    for topic, payload, retained, qos in sent:
        writer.publish(topic, payload, qos, retained, properties)
        stream += written.recv(10**6) + PING_ANSWER

    client, broker = make_client(protocol)
    link = Link(client)
    for first in range(0, len(stream), piece):
        broker.sendall(stream[first : first + piece])
        link.read(0)
    messages = link.pop(10)
    assert link.alive
    assert [(*each[:3], bool(each.packet)) for each in messages] == sent
    link.acknowledge(messages)
    assert broker.recv(100) == b"\x40\x02\x00\x02\x40\x02\x00\x03"


@pytest.mark.parametrize("packet", [b"\x30\xff\xff\xff\xff\x01", b"\x32\x02\x00\x09", b"\x30\x00", b""])
def test_a_malformed_packet_or_the_end_of_the_stream_ends_the_connection(make_client, packet):
    client, broker = make_client(MQTTProtocolVersion.MQTTv5)
    link = Link(client)
    broker.sendall(packet) if packet else broker.close()
    link.read(0)
    assert not (link.alive or link.messages)
