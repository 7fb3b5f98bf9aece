import pytest

from qosdx.formats.series import read_series


@pytest.fixture(autouse=True)
def default_size_limit(monkeypatch):
    monkeypatch.delenv("QOSDX_MAX_FILE_MB", raising=False)


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes exactly as given."""

    def save(content, name="input.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def series(write):
    """Reads one file with this content."""
    return lambda content, **options: read_series([write(content)], **options)
