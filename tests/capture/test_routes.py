import socket
import ssl
import threading
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cachescope import LogError
from cachescope.capture.routes import routes
from tests.capture.rig import Upstream, pipe, send

PROXY = "http://127.0.0.1:8383"


def reached(variable, path, given=(), **environ):
    """Where a client that reads this variable ends up."""
    found = routes(given, environ, 8383)
    return found.resolve(found.variables(PROXY, environ)[variable].removeprefix(PROXY) + path)[1]


@pytest.mark.parametrize(
    ("variable", "path", "base"),
    [
        ("ANTHROPIC_BASE_URL", "/v1/messages?beta=true", "https://api.anthropic.com"),
        ("OPENAI_BASE_URL", "/responses", "https://api.openai.com/v1"),
        ("GOOGLE_GEMINI_BASE_URL", "/v1beta/models/m:generateContent", "https://generativelanguage.googleapis.com"),
        ("DEEPSEEK_BASE_URL", "/anthropic/v1/messages", "https://api.deepseek.com"),
        ("OPENROUTER_BASE_URL", "/chat/completions", "https://openrouter.ai/api/v1"),
    ],
)
def test_each_client_ends_up_where_it_would_have(variable, path, base):
    assert reached(variable, path) == base + path
    for own in ("https://gateway.example/team/v1", "http://localhost:4000", "https://gateway.example/v1beta/openai"):
        if not (own.endswith("/v1") and path.startswith("/v1/")):
            assert reached(variable, path, **{variable: own + "/"}) == own + path
    assert reached(variable, path, **{variable: f"{PROXY}/left/from/last/time"}) == base + path


@pytest.mark.parametrize("given", ["http://localhost:8000", "http://localhost:8000/v1/"])
def test_one_upstream_serves_every_sdk_with_or_without_its_version(given):
    assert reached("OPENAI_BASE_URL", "/chat/completions", [given]) == "http://localhost:8000/v1/chat/completions"
    assert reached("ANTHROPIC_BASE_URL", "/v1/messages", [given]) == "http://localhost:8000/v1/messages"


def test_a_named_upstream_changes_one_route():
    given = ["openai=https://gateway.example/v1?api-version=2", "groq=https://groq.example/openai"]
    assert reached("OPENAI_BASE_URL", "/responses", given) == "https://gateway.example/v1/responses?api-version=2"
    assert reached("ANTHROPIC_BASE_URL", "/v1/messages", given) == "https://api.anthropic.com/v1/messages"
    assert routes(given, {}, 1).resolve("/groq/v1/x")[1] == "https://groq.example/openai/v1/x"


def test_a_path_with_no_route_is_not_guessed_at():
    assert routes([], {}, 1).resolve("/v1/chat/completions") is None


def test_a_gateway_in_an_older_variable_keeps_its_calls():
    environ = {"OPENAI_API_BASE": "https://gateway.example/v1"}
    assert reached("OPENAI_API_BASE", "/responses", **environ) == "https://gateway.example/v1/responses"
    assert "OPENAI_BASE_URL" not in routes([], environ, 1).variables(PROXY, environ)


@pytest.mark.parametrize("name", ["OPENAI_BASE_URL", "OPENAI_API_BASE"])
def test_a_gateway_in_dotenv_is_neither_bypassed_nor_trusted(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text(f'# ANTHROPIC_BASE_URL=old\nexport {name}="https://gateway.example/v1"\n')
    found = routes([], {}, 1)
    assert found.variables(PROXY, {}).keys() & {"OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"} == {"ANTHROPIC_BASE_URL"}
    assert "--upstream openai=URL" in found.warnings[0]
    assert reached("OPENAI_BASE_URL", "/x", ["openai=https://mine.example"]) == "https://mine.example/x"


def test_clients_do_not_ask_a_company_proxy_for_ours():
    environ = {"http_proxy": "http://squid.example", "NO_PROXY": "corp.example"}
    assert routes([], environ, 1).variables(PROXY, environ)["no_proxy"] == "corp.example,127.0.0.1"


@pytest.mark.parametrize("given", ["gateway.example", "ftp://gateway.example", "http://", "http://a:b", PROXY])
def test_a_bad_upstream(given):
    with pytest.raises(LogError, match="--upstream"):
        routes([given], {}, 8383)


def test_a_login_in_the_upstream_is_used_and_not_logged_and_netrc_is_left_alone(start, upstream):
    (Path.home() / ".netrc").write_text("default login me password mine")
    proxy = start("plain=" + upstream.url, upstream.url.replace("//", "//team:hunter2@"))
    send(proxy.url).read()
    send(proxy.url, path="/plain/v1/messages").read()
    logins = [seen.headers["Authorization"] for seen in upstream.seen]
    assert logins == ["Basic " + b64encode(b"team:hunter2").decode(), None]
    assert "hunter2" not in str(proxy.stop())


@pytest.fixture
def secure(tmp_path):
    """An upstream with a certificate of its own making."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1")), x509.DNSName("gateway.invalid")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(names, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "own.pem"
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + secret)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    with Upstream(tls) as server:
        server.ca = file
        yield server


def test_an_unknown_authority_is_not_trusted(start, secure):
    response = send(start(secure.url).url)
    assert (response.status, secure.seen) == (502, [])
    assert b"--ca" in response.read()


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"])
def test_an_authority_in_the_environment_is(monkeypatch, start, secure, variable):
    monkeypatch.setenv(variable, str(secure.ca))
    assert send(start(secure.url).url).status == 200


def test_https_proxy_with_a_login_and_no_proxy(monkeypatch, start, secure, upstream):
    def tunnel(call):
        call.take()
        call.head(200, [])
        with socket.create_connection(secure.server_address) as far:
            threading.Thread(target=pipe, args=(far, call.connection, bytearray()), daemon=True).start()
            pipe(call.connection, far, bytearray())
        call.close_connection = True

    upstream.script = tunnel
    monkeypatch.setenv("HTTPS_PROXY", upstream.url.replace("//", "//me:pass@"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    proxy = start("https://gateway.invalid", f"direct={secure.url}", ca_file=secure.ca)
    assert [send(proxy.url, path=path).status for path in ("/v1/messages", "/direct/v1/messages")] == [200, 200]
    (asked,) = upstream.seen
    assert (asked.method, asked.path) == ("CONNECT", "gateway.invalid:443")
    assert asked.headers["Proxy-Authorization"] == "Basic " + b64encode(b"me:pass").decode()
    assert "Proxy-Authorization" not in secure.seen[0].headers
    assert proxy.logged()[0]["request"]["url"] == "https://gateway.invalid/v1/messages"
