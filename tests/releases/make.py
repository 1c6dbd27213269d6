"""Store a small shop in this release's formats: python -m tests.releases.make

Every later release must open each backup in this directory. Run this once for a release, and never replace the file of
one that has been published. The data is generated, and the hashing key in it protects nothing.
"""

import tempfile
from importlib.metadata import version
from pathlib import Path

from pkgraph import Shop
from tests.support.nightly_updates import SETTINGS, write_nightly_exports


def write_release_backup(shop, directory):
    products, events = write_nightly_exports(directory, 1, sessions=2600)
    events.write_text(events.read_text().replace("session_id", "ticket"))
    shop.load(products)
    shop.load(events, map={"session_id": "ticket"})
    shop.forget(customers="c89")
    (shop.home.path / "rules.toml").write_text('[[block]]\non_product = "p2"\nproduct = "p3"\n')
    summary = shop.train(settings=SETTINGS).set_index("relation")
    assert summary["scored_by"]["basket"] == "ranker"
    shop.complete(top=3)
    backup_path = Path(__file__).with_name(f"{version('pkgraph')}.zip")
    backup_path.unlink(missing_ok=True)
    shop.stop()
    shop.backup(backup_path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, Shop(Path(directory, "home"), managed=True) as shop:
        try:
            write_release_backup(shop, Path(directory))
        finally:
            shop.stop()
