"""What the two sides of the worker agree on.

A job is a line of JSON on the worker's standard input. Voxels travel as files in a private
folder. A reply is a marked line of JSON, so that whatever else a library prints does no harm.
"""

REPLY_MARK = b"@leftatrium "
SCAN_NAME, LABELS_NAME = "scan.npy", "labels.npy"
