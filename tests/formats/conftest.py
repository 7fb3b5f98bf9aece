import pytest

from qosdx.formats.series import read_series


@pytest.fixture(autouse=True)
def default_size_limit(monkeypatch):
    monkeypatch.delenv("QOSDX_MAX_FILE_MB", raising=False)


@pytest.fixture
def series(write):
    """Reads one file with this content."""
    return lambda content, **options: read_series([write(content)], **options)
