"""A real SMTP server that writes each mail, decoded, as a line of JSON.

Usage: smtp.py FOLDER PORT [plain|starttls|tls CERT KEY]. With TLS it wants the login ann / p@ss word.
It refuses gone@ for good. Files in FOLDER change its mood: `defer` defers later@, and `stall` holds DATA for 5 s.
`full-names` refuses a client that greets with a short name. `answer-rcpt` and `answer-data` hold the reply to give.
"""
import asyncio
import base64
import email.policy
import json
import pathlib
import ssl
import sys

from aiosmtpd.smtp import SMTP, AuthResult

folder, port, mode = pathlib.Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]


class Handler:
    async def handle_RCPT(self, server, session, envelope, address, options):
        if (folder / "answer-rcpt").exists():
            return (folder / "answer-rcpt").read_text()
        if (folder / "full-names").exists() and "." not in session.host_name:
            return "504 5.5.2 Helo command rejected: need fully-qualified hostname"
        if address.startswith("gone@"):
            return "550 no such user"
        if address.startswith("later@") and (folder / "defer").exists():
            return "451 try later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if (folder / "answer-data").exists():
            return (folder / "answer-data").read_text()
        if (folder / "stall").exists():
            await asyncio.sleep(5)
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        with open(folder / "mails", "a") as mails:
            print(json.dumps({
                "to": envelope.rcpt_tos,
                "helo": session.host_name,
                "headers": {name.lower(): str(value) for name, value in mail.items()},
                "body": base64.b64encode(mail.get_payload(decode=True)).decode(),
            }), file=mails)
        return "250 OK"


def login(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login, given.password) == (b"ann", b"p@ss word"), handled=False)


async def main():
    context, options = None, {}
    if mode != "plain":
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(sys.argv[4], sys.argv[5])
        options = {"authenticator": login, "auth_required": True, "auth_require_tls": mode == "starttls"}
    if mode == "starttls":
        options.update(tls_context=context, require_starttls=True)
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(Handler(), hostname="localhost", **options), "127.0.0.1", port, ssl=context if mode == "tls" else None)
    await server.serve_forever()


asyncio.run(main())
