"""The download of Neo4j's jars, from a Maven repository on the loopback address."""

import hashlib
import http.server
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from jgo.maven import MavenContext

from pkgraph.errors import DatabaseError
from pkgraph.graph.managed import jars

JAR_CONTENT = b"jar" * 10_000
JAR_SHA256 = hashlib.sha256(JAR_CONTENT).hexdigest()
JAR = jars.Jar("org:example:1", JAR_SHA256)


@contextmanager
def serve_http(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def maven(tmp_path):
    artifact_directory = tmp_path / "repository" / "org" / "example" / "1"
    artifact_directory.mkdir(parents=True)
    (artifact_directory / "example-1.jar").write_bytes(JAR_CONTENT)
    with serve_http(partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "repository")) as url:
        yield MavenContext(repo_cache=tmp_path / "partial", remote_repos={"test": url})


@pytest.mark.quick
def test_download_stores_verified_jar(maven, tmp_path):
    jars.download_jars([JAR], tmp_path, maven)
    assert (tmp_path / JAR.file_name).read_bytes() == JAR_CONTENT


@pytest.mark.quick
def test_download_discards_jar_with_wrong_checksum(maven, tmp_path):
    with pytest.raises(DatabaseError, match="wrong SHA-256"):
        jars.download_jars([jars.Jar(JAR.coordinates, "0" * 64)], tmp_path, maven)
    assert not (tmp_path / JAR.file_name).exists()


@pytest.mark.quick
def test_download_error_names_missing_artifact(maven, tmp_path):
    with pytest.raises(DatabaseError, match="Could not download org:other:1"):
        jars.download_jars([jars.Jar("org:other:1", JAR_SHA256)], tmp_path, maven)


def test_concurrent_retries_download_only_the_failed_jar(tmp_path, monkeypatch):
    requested_paths = []

    class TruncatingHandler(http.server.BaseHTTPRequestHandler):
        """Serves every jar, but truncates the first response for example0."""

        def do_GET(self):
            if not self.path.endswith(".jar"):
                self.send_error(404)
                return
            requested_paths.append(self.path)
            should_truncate = "example0" in self.path and requested_paths.count(self.path) == 1
            self.send_response(200)
            self.send_header("Content-Length", len(JAR_CONTENT))
            self.end_headers()
            self.wfile.write(JAR_CONTENT[:9000] if should_truncate else JAR_CONTENT)

    manifest = [jars.Jar(f"org:example{index}:1", JAR_SHA256) for index in range(20)]
    monkeypatch.setattr(jars, "read_jar_manifest", lambda: manifest)
    monkeypatch.setenv("PKGRAPH_CACHE", str(tmp_path))
    with serve_http(TruncatingHandler) as url, ThreadPoolExecutor(2) as pool:
        monkeypatch.setenv("PKGRAPH_MAVEN_URL", f"{url}/")
        with pytest.raises(DatabaseError, match="Could not download org:example0:1"):
            jars.ensure_jar_directory()
        futures = [pool.submit(jars.ensure_jar_directory) for _ in range(2)]
        (jar_directory,) = {future.result() for future in futures}

    contents = {path.name: path.read_bytes() for path in jar_directory.iterdir()}
    assert contents == {jar.file_name: JAR_CONTENT for jar in manifest}
    assert len(requested_paths) == len(manifest) + 1


@pytest.mark.quick
def test_manifest_lists_managed_neo4j_version():
    assert f"org.neo4j:neo4j:{jars.NEO4J_VERSION}" in [jar.coordinates for jar in jars.read_jar_manifest()]


@pytest.mark.quick
def test_docker_compose_uses_managed_neo4j_version():
    compose_text = (Path(__file__).parents[3] / "docker-compose.yml").read_text()
    assert f"image: neo4j:{jars.NEO4J_VERSION}-community" in compose_text
