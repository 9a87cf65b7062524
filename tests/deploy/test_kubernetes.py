import re

import kubernetes_validate
import pytest
import yaml

from tests.support.programs import run_program
from whenwhere.settings import WorkerSettings


@pytest.fixture(scope="module")
def manifests(pytestconfig):
    built = run_program("kubectl", "kustomize", pytestconfig.rootpath / "deploy" / "kubernetes")
    return {manifest["kind"]: manifest for manifest in yaml.safe_load_all(built)}


@pytest.fixture
def pod(manifests):
    return manifests["Deployment"]["spec"]["template"]


@pytest.mark.parametrize("version", ["1.30", "1.36"])
@pytest.mark.parametrize("kind", ["ConfigMap", "Deployment", "PodDisruptionBudget", "Service"])
def test_manifests_fit_the_schemas_of_kubernetes(manifests, kind, version):
    assert kubernetes_validate.validate(manifests[kind], version, strict=True) == version


def test_everything_selects_the_workers(manifests, pod):
    labels = pod["metadata"]["labels"]
    assert manifests["Service"]["spec"]["selector"] == labels
    assert manifests["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == labels
    assert pod["spec"]["topologySpreadConstraints"][0]["labelSelector"]["matchLabels"] == labels
    target = manifests["ScaledObject"]["spec"]["scaleTargetRef"]
    assert target["name"] == manifests["Deployment"]["metadata"]["name"]


def test_the_worker_reads_every_configured_variable(manifests, pod, monkeypatch):
    config = manifests["ConfigMap"]
    assert {"configMapRef": {"name": config["metadata"]["name"]}} in pod["spec"]["containers"][0]["envFrom"]
    for name, value in config["data"].items():
        monkeypatch.setenv(name, value)
    assert {f"WHENWHERE_{field.upper()}" for field in WorkerSettings().model_fields_set} == set(config["data"])


def test_the_pod_matches_the_image(pod, pytestconfig):
    dockerfile = (pytestconfig.rootpath / "Dockerfile").read_text()
    user, port, cache = (
        re.search(pattern, dockerfile)[1] for pattern in (r"USER (\d+)", r"WHENWHERE_WEB_PORT=(\d+)", r"VOLUME (\S+)")
    )
    container = pod["spec"]["containers"][0]
    assert pod["spec"]["securityContext"]["runAsUser"] == int(user) != 0
    assert container["ports"][0]["containerPort"] == int(port)
    assert pod["metadata"]["annotations"]["prometheus.io/port"] == port
    assert cache in [mount["mountPath"] for mount in container["volumeMounts"]]


def test_the_autoscaler_adds_no_worker_that_would_get_no_partition(manifests):
    assert manifests["ScaledObject"]["spec"]["maxReplicaCount"] <= WorkerSettings().partitions
