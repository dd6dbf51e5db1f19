"""Usage: tls_client.py HOST:PORT CA_FILE. Checks an echo service with Python's ssl module."""

import random
import socket
import ssl
import sys


def converse(context, address, session):
    with socket.create_connection(address, timeout=20) as plain:
        secure = context.wrap_socket(plain, server_hostname="localhost", session=session,
                                     suppress_ragged_eofs=False)
        with secure.makefile("rb") as reader:
            for size in (1, 16383, 16384, 16385, 50000):
                message = random.Random(size).randbytes(size)
                secure.sendall(message)
                assert reader.read(size) == message
        assert secure.session_reused == (session is not None)
        session = secure.session
        secure.unwrap().close()
        return session


def main():
    host, port = sys.argv[1].rsplit(":", 1)
    for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
        context = ssl.create_default_context(cafile=sys.argv[2])
        context.minimum_version = context.maximum_version = version
        address = (host, int(port))
        converse(context, address, converse(context, address, None))


main()
