import hashlib
import io
import socket
import tarfile

import pytest

from subspace_asr import InputError
from subspace_asr.data.download import download, unpack

CONTENT_SHA256 = hashlib.sha256(b"content").hexdigest()


def test_a_download_is_checked_shows_progress_and_is_cached(server, capsys):
    folder, address = server
    (folder / "file").write_bytes(b"content")
    path = download(address + "file", "file", CONTENT_SHA256, "")
    assert path.read_bytes() == b"content"
    assert "100%" in capsys.readouterr().err
    (folder / "file").unlink()
    assert download(address + "file", "file", CONTENT_SHA256, "") == path


def test_a_wrong_checksum_is_refused_and_not_kept(server, tmp_path):
    folder, address = server
    (folder / "file").write_bytes(b"tampered")
    with pytest.raises(InputError, match=r"wrong checksum.*pass noise=DIR"):
        download(address + "file", "file", CONTENT_SHA256, "pass noise=DIR")
    assert not list((tmp_path / "cache" / "downloads").iterdir())


def test_without_a_connection_the_message_says_what_to_pass(server):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Without a network, pass corpus=DIR"):
            download(f"http://127.0.0.1:{not_listening.getsockname()[1]}/file", "file", None, "pass corpus=DIR")


def archive_of(path, *members):
    with tarfile.open(path, "w:gz") as archive:
        for name, kind in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, ".."
            archive.addfile(member, io.BytesIO())
    return path


def test_links_are_never_unpacked(tmp_path):
    archive = archive_of(tmp_path / "a.tgz", ("up", tarfile.SYMTYPE), ("up/file", tarfile.REGTYPE))
    unpack(archive, tmp_path / "out", str)
    assert not (tmp_path / "out" / "up").is_symlink()
    assert list(tmp_path.rglob("file")) == [tmp_path / "out" / "up" / "file"]


@pytest.mark.parametrize("name", ["../../escaped", "{}/escaped"])
def test_paths_that_leave_the_folder_are_refused(tmp_path, name):
    archive = archive_of(tmp_path / "a.tgz", ("fine", tarfile.REGTYPE), (name.format(tmp_path), tarfile.REGTYPE))
    with pytest.raises(InputError, match="unsafe"):
        unpack(archive, tmp_path / "out", str)
    assert list(tmp_path.iterdir()) == [archive]


def test_a_missing_file_is_named_by_its_status(server):
    with pytest.raises(InputError, match="answered 404"):
        download(server[1] + "file", "file", None, "")


def test_a_busy_server_is_asked_again_and_a_broken_download_goes_on(server, tmp_path, monkeypatch):
    content, ranges = bytes(range(256)) * 400, []

    def answer(self):
        ranges.append(start := int(self.headers.get("Range", "bytes=0-")[6:-1]))
        self.send_response(429 if len(ranges) == 1 else 206 if start else 200)
        self.send_header("Retry-After", "0")
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        self.wfile.write(content[start : start + 70_000])

    monkeypatch.setattr("http.server.SimpleHTTPRequestHandler.do_GET", answer)
    path = download(server[1] + "file", "file", hashlib.sha256(content).hexdigest(), "")
    assert (ranges[:2], ranges[2] > 60_000, list(path.parent.iterdir())) == ([0, 0], True, [path])
