"""Resolves the file names and `package://` URIs of robot descriptions as ROS does."""

import collections
import contextlib
import functools
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

from heeler.files import read_bytes
from heeler.runs import PathLike

MANIFEST_NAMES = ("package.xml", "manifest.xml")
IGNORE_MARKERS = ("CATKIN_IGNORE", "COLCON_IGNORE", "AMENT_IGNORE")
AMENT_INDEX = "share/ament_index/resource_index/packages"
MAX_CRAWLED_DIRECTORIES = 20_000
MAX_MANIFEST_BYTES = 2**20
MAX_DESCRIPTION_BYTES = 2**28
MAX_DOWNLOAD_DEPTH = 3  # levels from a description up to the root of its renamed download
PACKAGE_URI_PATTERN = r"package://+([^/\s\"'<>]+)/*"
# What archives and copies append to a name, as in my_robot-main, my_robot_v2 or "my_robot (1)".
COPY_SUFFIX_PATTERN = r"(\W.*|_(v?\d.*|main|master|devel|copy|old|new))?"

# The directory of each ROS package, by name.
Packages = Mapping[str, PathLike] | None


class _Crawl(NamedTuple):
    directories_by_name: dict[str, list[Path]]
    is_complete: bool


def find_mesh(name: str, beside: Path, packages: Packages) -> Path:
    """Returns the file that a mesh reference denotes.

    Calls that pass the same `beside` object share their directory crawls, so pass one object for
    all meshes of a description, and a new one each time the description is loaded.

    Args:
        name: A path, a `file://` URI or a `package://` URI.
        beside: The description (URDF or scene file) that contains the reference.
        packages: Package directories by name, which take precedence over any search.

    Returns:
        The path of an existing file.

    Raises:
        ValueError: The file is missing, its package is ambiguous, or the scheme is unsupported.
    """
    uri = name.strip().replace("\\", "/")
    if match := re.match(PACKAGE_URI_PATTERN, uri):
        package, relative_path = match[1], uri[match.end() :]
        directories = tuple((key, Path(value)) for key, value in (packages or {}).items())
        search_paths = map(_get_search_path, ("ROS_PACKAGE_PATH", "AMENT_PREFIX_PATH"))
        resolver = _get_resolver(id(beside), beside, directories, *search_paths)
        directory = resolver.find_directory(package, relative_path)
        if directory := directory or resolver.find_renamed_download(package, relative_path):
            path = _find_file(directory, relative_path)
            cause = f"package {package} is at {directory}"
        else:
            path, cause = None, f"give the directory of {package} in packages or ROS_PACKAGE_PATH"
    elif re.match(r"(?!file:)\w\w+://", uri):
        raise ValueError(f"the mesh {name} must be a path, a file:// URI or package://NAME/PATH")
    else:
        relative_path = re.sub(r"^file://(localhost(?=/))?", "", uri)
        path = _find_file(beside.absolute().parent, relative_path)
        cause = f"there is no file {beside.absolute().parent / relative_path}"
    if path is None:
        raise ValueError(f"the mesh {name} is missing: {cause}")
    return path


def _find_file(directory: Path, relative_path: str) -> Path | None:
    paths = (directory / spelling for spelling in (relative_path, unquote(relative_path)))
    return next(filter(_is_file, paths), None)


def _is_copy_name(name: str, package: str) -> bool:
    return bool(re.fullmatch(re.escape(package) + COPY_SUFFIX_PATTERN, name))


def _is_other_package_name(name: str, package: str) -> bool:
    """Whether a directory is named like an accessory of `package`, or another robot's package."""
    first_word, package_first_word = (text.lower().partition("_")[0] for text in (name, package))
    if first_word == package_first_word:
        return name.startswith(f"{package}_") and "description" not in name[len(package) :]
    return bool(re.search(r"_(description|support)\b", name))


def _get_search_path(variable: str) -> tuple[Path, ...]:
    return tuple(map(Path, filter(None, os.environ.get(variable, "").split(os.pathsep))))


class _PackageResolver:
    """Finds the packages of one description, and crawls each directory tree at most once."""

    def __init__(
        self,
        description: Path,
        packages: Mapping[str, Path],
        ros_roots: tuple[Path, ...],
        ament_prefixes: tuple[Path, ...],
    ) -> None:
        self._description, self._packages = description, packages
        self._ros_roots, self._ament_prefixes = ros_roots, ament_prefixes
        # A workspace may link to a package, and a directory may link to one of its files.
        written, resolved = description.absolute(), description.resolve()
        spellings = [resolved] if ".." in written.parts else [written, resolved]
        self._ancestors = list(dict.fromkeys(p for path in spellings for p in path.parents))
        self._download_roots = [p for path in spellings for p in path.parents[:MAX_DOWNLOAD_DEPTH]]
        self._crawl = functools.cache(_crawl_packages)
        self._find_package = functools.cache(self._search_package)

    def find_directory(self, package: str, relative_path: str) -> Path | None:
        """Returns the package's directory, or else one of its name that contains the file."""
        return self._find_package(package) or next(
            (d for d in self._iterate_namesakes(package) if _find_file(d, relative_path)), None
        )

    def find_renamed_download(self, package: str, relative_path: str) -> Path | None:
        """Returns a directory above the description that can only be `package`, renamed.

        If a package of that name lies beside such a directory, it is returned instead.
        """
        for directory in self._download_roots:
            if not (path := _find_file(directory, relative_path)):
                continue
            owner = next(filter(_has_manifest, path.parents), None)
            claims = (claim.resolve() for claim in self._packages.values())
            if (owner and owner.is_relative_to(directory)) or directory.resolve() in claims:
                continue
            if _is_copy_name(directory.name, package):
                return directory
            if sibling := self._search_tree(directory.parent, package):
                return sibling
            others = self._references.keys() - {package}
            is_another_package = _is_other_package_name(directory.name, package) or any(
                _is_copy_name(directory.name, other) for other in others
            )
            if not (owner or is_another_package or any(map(self._is_unresolved, others))):
                return directory
        return None

    @functools.cached_property
    def _references(self) -> dict[str, str]:
        """One relative path for each package that the description names.

        The key "" stands for the description's own directory, if it has a mesh's relative path.
        """
        if not self._description.is_file():
            return {}
        text = read_bytes(self._description, MAX_DESCRIPTION_BYTES).decode(errors="replace")
        text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text).replace("\\", "/")
        references = dict(re.findall(PACKAGE_URI_PATTERN + r"([^\s\"'<>,}]*)", text))
        if re.search(r"<mesh[^<>]*filename=[\"'][^:/\"'][^:\"']*[\"']", text):
            references[""] = ""
        return references

    def _is_unresolved(self, package: str) -> bool:
        return not package or self.find_directory(package, self._references[package]) is None

    def _search_package(self, package: str) -> Path | None:
        if package in self._packages:
            return self._packages[package]
        for root in self._ros_roots:
            if directory := self._search_tree(root, package):
                return directory
            if not self._crawl(root).is_complete:
                raise ValueError(
                    f"cannot find package {package}: {root} on ROS_PACKAGE_PATH is over the limit "
                    f"of {MAX_CRAWLED_DIRECTORIES:,} directories"
                )
        for prefix in self._ament_prefixes:
            if _is_file(prefix / AMENT_INDEX / package):
                return prefix / "share" / package

        package_parents = [path.parent for path in self._ancestors if _has_manifest(path)]
        for ancestor in self._ancestors:
            if _read_package_name(ancestor) == package:
                return ancestor
            if _is_file(ancestor / AMENT_INDEX / package):
                return ancestor / "share" / package
            child = ancestor / package
            if _read_package_name(child) == package and not _is_ignored(child):
                return child
            is_workspace = ancestor.name == "src" or ancestor in package_parents
            if is_workspace and (directory := self._search_tree(ancestor, package)):
                return directory
        return None

    def _search_tree(self, root: Path, package: str) -> Path | None:
        matches = self._crawl(root).directories_by_name.get(package, [])
        if len(matches) > 1:
            # rospack takes whichever the file system lists first.
            enclosing = [path for path in matches if path.resolve() in self._ancestors]
            if not enclosing:
                raise ValueError(
                    f"package {package} is both at {matches[0]} and at {matches[1]}: "
                    "give one of them in packages"
                )
            return enclosing[0]
        return matches[0] if matches else None

    def _iterate_namesakes(self, package: str) -> Iterator[Path]:
        """Yields the directories named `package` that no manifest assigns to another package."""
        shares = (prefix / "share" for prefix in self._ament_prefixes)
        for parent in (*self._ancestors, *self._ros_roots, *shares):
            directory = parent / package
            # A description may call its own package by the directory's name.
            if directory in self._ancestors or (
                _read_package_name(directory) in (None, package) and not _is_ignored(directory)
            ):
                yield directory


@functools.lru_cache(maxsize=8)
def _get_resolver(
    description_id: int,
    description: Path,
    packages: tuple[tuple[str, Path], ...],
    ros_roots: tuple[Path, ...],
    ament_prefixes: tuple[Path, ...],
) -> _PackageResolver:
    """`description_id` keys the cache by identity, so a later load sees the current directories."""
    return _PackageResolver(description, dict(packages), ros_roots, ament_prefixes)


def _crawl_packages(root: Path) -> _Crawl:
    """Lists the packages below `root` by rospack's rules, breadth first."""
    directories_by_name: dict[str, list[Path]] = {}
    queue = collections.deque([root])
    visited: set[tuple[int, int]] = set()  # Symbolic links are followed.
    while queue and len(visited) < MAX_CRAWLED_DIRECTORIES:
        directory = queue.popleft()
        with contextlib.suppress(OSError):
            status = directory.stat()
            if (key := (status.st_dev, status.st_ino)) in visited:
                continue
            visited.add(key)
            with os.scandir(directory) as iterator:
                entries = {entry.name: entry for entry in iterator if entry.name[0] != "."}
            if entries.keys() & IGNORE_MARKERS:
                continue
            if entries.keys() & MANIFEST_NAMES and (name := _read_package_name(directory)):
                directories_by_name.setdefault(name, []).append(directory)
            elif "rospack_nosubdirs" not in entries:
                queue += sorted(Path(entry) for entry in entries.values() if _is_directory(entry))
    return _Crawl(directories_by_name, is_complete=not queue)


def _read_package_name(directory: Path) -> str | None:
    """Returns None without a manifest. A manifest that has no name leaves the directory's."""
    if not _has_manifest(directory):
        return None
    with contextlib.suppress(OSError, ValueError, ElementTree.ParseError):
        content = read_bytes(directory / "package.xml", MAX_MANIFEST_BYTES).lstrip()
        # Names are ASCII, so Latin-1 serves whichever encoding the maintainers' names have.
        manifest = ElementTree.fromstring(content, ElementTree.XMLParser(encoding="iso-8859-1"))
        return manifest.findtext("{*}name", "").strip() or directory.name
    return directory.name


def _has_manifest(directory: Path) -> bool:
    return any(_is_file(directory / name) for name in MANIFEST_NAMES)


def _is_ignored(directory: Path) -> bool:
    return any(_is_file(directory / name) for name in IGNORE_MARKERS)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises in an unreadable directory)


def _is_directory(entry: os.DirEntry[str]) -> bool:
    with contextlib.suppress(OSError):  # a symbolic link to itself
        return entry.is_dir()
    return False
