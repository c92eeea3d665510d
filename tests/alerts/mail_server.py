"""A real SMTP server on a local port, which can go down and come back."""

import asyncio
import email
import email.policy

from aiosmtpd.controller import Controller

from tests.support.postgres import free_port


class MailServer:
    """It refuses the address unknown@, never answers for hangs@, and refuses a message that says spam."""

    def __init__(self):
        self.port, self.messages, self._controller = free_port(), [], None
        self.url = f"smtp://127.0.0.1:{self.port}"

    def start(self):
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="localhost")
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    def to(self, address):
        return [message for message in self.messages if message["To"] == address]

    def subjects(self, address):
        return [message["Subject"] for message in self.to(address)]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("unknown@"):
            return "550 No such user"
        if address.startswith("hangs@"):
            await asyncio.Event().wait()
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if b"spam" in envelope.content:
            return "554 That looks like spam"
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"
