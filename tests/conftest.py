import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

# First calls compile kernels, so no deadline holds.
settings.register_profile("haarpoon", deadline=None, derandomize=True, max_examples=40)
settings.load_profile("haarpoon")


@pytest.fixture(scope="session")
def shared_data():
    """Public test data that lies beside the checkout, where there is any."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder


@pytest.fixture(autouse=True)
def private_index(tmp_path_factory, monkeypatch):
    """Keep every test away from the user's own index."""
    folder = tmp_path_factory.mktemp("default") / "index"
    monkeypatch.setenv("HAARPOON_INDEX", str(folder))
    return folder


@pytest.fixture
def small_drive():
    """Mount a real file system of a given size on a new folder."""

    @contextmanager
    def mounted(folder, size="8m"):
        folder.mkdir()
        command = ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip("needs the right to mount")
        try:
            yield folder
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)

    return mounted
