"""Kafka and Redis behind TLS and passwords, with a throwaway certificate authority."""

import subprocess

from tests.support.servers import HOST, Kafka, Redis, free_port

USER = "whenwhere"
# Holds the characters that SCRAM and URLs treat specially.
PASSWORD = "hunter2=p@ss/w:rd#%"


class Certificates:
    """An authority, and a key and certificate it signed for 127.0.0.1, good for servers and clients."""

    def __init__(self, folder):
        self.ca, self.cert, self.key = folder / "ca.pem", folder / "cert.pem", folder / "key.pem"
        self.key_and_cert = folder / "both.pem"
        ca_key = folder / "ca-key.pem"
        # With no key usage, as people make them, which strict verification refuses.
        _issue("/CN=authority", ca_key, self.ca)
        leaf = ["-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName=IP:{HOST}"]
        _issue("/CN=server", self.key, self.cert, "-CA", self.ca, "-CAkey", ca_key, *leaf)
        self.key_and_cert.write_text(self.key.read_text() + self.cert.read_text())


def _issue(subject, key, cert, *options):
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"]
    files = ["-subj", subject, "-keyout", key, "-out", cert]
    subprocess.run([*request, *files, *options], check=True, capture_output=True)


def secured_kafka(certificates):
    """Listeners: MUTUAL (TLS with a client certificate), LOGIN (SASL over TLS), BARE (SASL without TLS)."""
    modules = "org.apache.kafka.common.security"
    logins = {
        "plain": f'{modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";',
        "scram-sha-256": f"{modules}.scram.ScramLoginModule required;",
        "scram-sha-512": f"{modules}.scram.ScramLoginModule required;",
    }
    config = {
        "inter.broker.listener.name": "PLAINTEXT",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates.key_and_cert,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates.ca,
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": ",".join(logins).upper(),
    } | {
        f"listener.name.{listener}.{mechanism}.sasl.jaas.config": login
        for listener in ("login", "bare")
        for mechanism, login in logins.items()
    }
    accounts = [f'--add-scram=SCRAM-SHA-{bits}=[name={USER},password="{PASSWORD}"]' for bits in (256, 512)]
    return Kafka(config, {"MUTUAL": "SSL", "LOGIN": "SASL_SSL", "BARE": "SASL_PLAINTEXT"}, accounts)


def secured_redis(certificates):
    """Needs the password on `port`, and speaks TLS on `config["tls-port"]`."""
    return Redis(
        {
            "requirepass": PASSWORD,
            "tls-port": free_port(),
            "tls-cert-file": certificates.cert,
            "tls-key-file": certificates.key,
            "tls-auth-clients": "no",
        }
    )
