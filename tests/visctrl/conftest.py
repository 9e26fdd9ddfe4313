import pytest

from tests.visctrl import stand_ins


@pytest.fixture
def drawn(tmp_path, monkeypatch):
    """The working folder, holding the drawn stand-ins."""
    monkeypatch.chdir(stand_ins.write_into(tmp_path / "drawn"))
    return tmp_path / "drawn"
