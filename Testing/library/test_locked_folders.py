"""What lies in a folder that may not be opened must not pass for missing."""

import os

import pytest

from leftatrium import InputError, read_scan
from leftatrium.imaging.dataset import fiducials_for
from leftatrium.models.card import read_card
from leftatrium.review.records import Records

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
NOBODY = 65534


@pytest.mark.parametrize(
    "look",
    [
        lambda folder: read_scan(folder / "scan.nii"),
        lambda folder: read_card("la", folder),
        lambda folder: fiducials_for(folder / "scan.nii"),
        lambda folder: Records(folder).is_approved("case"),
    ],
    ids=["scan", "model", "fiducials", "review"],
)
def test_the_message_names_the_permission(tmp_path, look):
    user = os.geteuid()
    tmp_path.chmod(0)
    # No folder is locked to root.
    os.seteuid(user or NOBODY)
    try:
        with pytest.raises(InputError, match="no permission"):
            look(tmp_path)
    finally:
        os.seteuid(user)
        tmp_path.chmod(0o700)
