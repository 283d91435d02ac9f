"""Rejecting network file systems, on which SQLite's write-ahead log can corrupt a database."""

from pathlib import Path

import psutil

from natstim.errors import StorageError

_NETWORK_TYPES = frozenset({
    "nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "davfs", "sshfs", "rclone",
    "ceph", "glusterfs", "lustre", "gpfs", "beegfs", "gvfsd-fuse",
})  # fmt: skip


def check_local_file_system(directory: Path) -> None:
    if file_system := find_network_file_system(directory.resolve()):
        raise StorageError(
            f"{directory} is on a network file system ({file_system}), where SQLite's write-ahead "
            "log can corrupt the database. Give --data a directory on a local disk, and use "
            "`natstim backup --out FILE` for copies on a server."
        )


def find_network_file_system(path: Path) -> str:
    """Return the type of the network file system that holds `path`, or "" if it is local."""
    if path.drive.startswith("\\\\"):
        return "a UNC path"
    mounts = [
        mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)
    ]
    # Of two mounts at one point, the later one hides the earlier, as NFS does autofs.
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    if mount and "remote" in mount.opts.split(","):
        return "a mapped drive"
    is_network = mount and mount.fstype.removeprefix("fuse.") in _NETWORK_TYPES
    return mount.fstype if mount and is_network else ""
