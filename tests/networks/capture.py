"""Reads the embedded cluster's bridge0 until standard input closes. Prints each frame's time, and if it has the marker."""

import json
import select
import socket
import struct
import sys

SOL_PACKET, PACKET_ADD_MEMBERSHIP, PACKET_MR_PROMISC, SO_TIMESTAMP, ETH_P_ALL = 263, 1, 1, 29, 3

assert socket.gethostname() == "controller", "this is for the embedded cluster's own namespaces"
tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
tap.bind(("bridge0", ETH_P_ALL))
# A bridge shows the frames that it forwards only to a promiscuous reader.
membership = struct.pack("iHH8x", socket.if_nametoindex("bridge0"), PACKET_MR_PROMISC, 0)
tap.setsockopt(SOL_PACKET, PACKET_ADD_MEMBERSHIP, membership)
tap.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
tap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 64 << 20)
print("ready", flush=True)

frames = []
while tap in select.select([tap, sys.stdin], [], [])[0]:
    frame, [(_, _, stamp)], _, _ = tap.recvmsg(1 << 17, 64)
    seconds, microseconds = struct.unpack("ll", stamp)
    frames.append((seconds * 10**6 + microseconds, len(frame), b"HPCC-STUDY-PAYLOAD" in frame))
json.dump(frames, sys.stdout)
