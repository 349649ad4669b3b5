# pyright: basic, reportMissingImports=false, reportAttributeAccessIssue=false
"""Starts this engine's LibreOffice, and holds the UNO connection to it.

It is a child process that dies with the engine.
"""

import atexit
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
import uuid
from collections.abc import Generator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import psutil
from lxml import etree

from ....model.failure import Fault
from ...engine.sandbox import NO_LANDLOCK_WARNING, can_limit_reading, start_confined, system_files
from ...formats.fonts import SUBSTITUTES, font_files
from . import program_folder, uno_folder

_START_TIMEOUT = 60
_DEFAULT_LOCALE = "en-US"  # LibreOffice uses this for the system locale C.UTF-8.
_MAX_OTHER_LOCALES = 3  # Each has a LibreOffice, which takes 40 MB or more of its own.
_NEVER = 0  # The value in both MacroExecMode and UpdateDocMode.
_RESTART = 81  # The status with which LibreOffice asks to be started again, once it has set up its profile.
_OWN_FILES = ("/etc/libreoffice", "/var/lib/libreoffice", "/var/spool/libreoffice", "/etc/papersize", "/etc/paperspecs")
"""What LibreOffice may read, besides the system's files, its installation, the fonts and its private folder."""
_LOCAL_SCHEME = re.compile(r"file|private|vnd\.libreoffice\.image|vnd\.sun\.star\.(?!webdav).*")
_VARIABLES = {
    "SAL_USE_VCLPLUGIN": "svp",
    "LC_ALL": "C.UTF-8",
    "SAL_DISABLE_OPENCL": "1",
    "SAL_DISABLE_CUPS": "1",  # These two keep it from asking print servers for their printers.
    "SAL_DISABLE_CPD": "1",
}
_NEEDS_NO_WINDOW = {"Calc MS Excel 2007 XML", "Calc MS Excel 2007 Binary", "calc8"}
"""The import filters that work without a window, which saves 8 ms.

Writer needs one to export, and Impress lays out text differently without one.
"""


class UnreadableError(Exception):
    def __init__(self, wants_password: bool) -> None:
        self.wants_password = wants_password


class LibreOffice:
    def __init__(self, program: Path, locale: str) -> None:
        self._uno = _import_bridge(program)
        self._folder = Path(tempfile.mkdtemp())
        """The folder for its profile, its temporary files, and the one document that it works on."""
        self._readable = [*system_files(), *map(Path, _OWN_FILES), program.parent, *font_files(), self._folder]
        (self._folder / "user").mkdir()
        _write_profile(self._folder / "user/registrymodifications.xcu", locale)
        (self._folder / ".config/fontconfig").mkdir(parents=True)
        shutil.copyfile(SUBSTITUTES, self._folder / ".config/fontconfig/fonts.conf")
        pipe = f"oakgall-{uuid.uuid4().hex}"
        self._command = [
            program / "soffice.bin",
            *("--headless", "--invisible", "--nodefault", "--nolockcheck", "--nologo", "--norestore"),
            f"-env:UserInstallation={self._folder.as_uri()}",
            f"--accept=pipe,name={os.getuid()}_{pipe};urp;",
        ]
        self._process = self._launch()
        atexit.register(self.stop)
        self._context = self._connect(pipe)
        self._disable_remote_schemes()
        self._disable_media_player()
        self._desktop = self.service("com.sun.star.frame.Desktop")
        self.toolkit = self.service("com.sun.star.awt.Toolkit")
        self._requests = _request_recorder()
        self._background = ThreadPoolExecutor(1)
        """This thread closes each document and opens the window for the next, so that no caller waits for either."""
        self._window: Any = None
        self._closing: Future[None] | None = None

    @property
    def alive(self) -> bool:
        if self._closing and self._closing.exception():
            self.stop()
        return self._process.poll() is None

    @cached_property
    def locales(self) -> list[str]:
        """The tags of the locales that LibreOffice has formats for, such as `de-DE`."""
        installed = self.service("com.sun.star.i18n.LocaleData").getAllInstalledLocaleNames()
        return sorted(each.Variant or f"{each.Language}-{each.Country}".rstrip("-") for each in installed)

    def stop(self) -> None:
        atexit.unregister(self.stop)
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    @contextmanager
    def load(self, path: Path, import_filter: str, password: str, name: str = "") -> Generator[Any]:
        """Loads a copy of the file, under `name` if one is given, and yields the document's UNO model."""
        options = {"Hidden": True, "ReadOnly": True, "MacroExecutionMode": _NEVER, "UpdateDocMode": _NEVER}
        optional = {"FilterName": import_filter, "Password": password}
        options |= {key: value for key, value in optional.items() if value} | {"InteractionHandler": self._requests}
        self._requests.seen.clear()
        wait([self._closing] if self._closing else [])
        copy = Path(tempfile.mkdtemp(dir=self._folder), name or path.name)
        shutil.copyfile(path, copy)
        try:
            model = self._load_without_window(copy, options) or self._load_in_window(copy, options)
            try:
                yield model
            finally:
                self._closing = self._background.submit(self._close, model)
        except (UnreadableError, Fault, OSError):
            raise
        except Exception as error:  # The bridge cannot be relied on to raise UNO's exceptions as what they are.
            traceback.print_exc()
            if self._is_responsive():
                raise UnreadableError(wants_password=False) from error
            self.stop()
            raise Fault("engine-crashed", "LibreOffice crashed.", blame="passing") from error
        finally:
            shutil.rmtree(copy.parent, ignore_errors=True)

    def export(self, model: Any, target: Path, export_filter: str, settings: Mapping[str, Any], **more: Any) -> None:
        data = self._uno.Any("[]com.sun.star.beans.PropertyValue", self.properties(settings))
        exported = self._folder / "exported"
        model.storeToURL(exported.as_uri(), self.properties({"FilterName": export_filter, "FilterData": data, **more}))
        shutil.move(exported, target)

    def properties(self, values: Mapping[str, Any]) -> tuple[Any, ...]:
        make = self.structure("com.sun.star.beans.PropertyValue")
        return tuple(make(Name=name, Value=value) for name, value in values.items())

    def structure(self, name: str) -> Any:
        """Returns the class of one of UNO's structures."""
        return self._uno.getClass(name)

    def font(self, name: str, height: int, weight: float, is_italic: bool) -> Any:
        """Returns the font that LibreOffice would draw with, as an object that measures text."""
        slant = self._uno.Enum("com.sun.star.awt.FontSlant", "ITALIC" if is_italic else "NONE")
        wanted = self.structure("com.sun.star.awt.FontDescriptor")()
        wanted.Name, wanted.Height, wanted.Weight, wanted.Slant = name, height, weight, slant
        return self._device.getFont(wanted)

    def number_formatter(self, model: Any) -> Any:
        formatter = self.service("com.sun.star.util.NumberFormatter")
        formatter.attachNumberFormatsSupplier(model)
        return formatter

    @cached_property
    def _device(self) -> Any:
        return self.toolkit.createScreenCompatibleDevice(1, 1)

    def service(self, name: str) -> Any:
        return self._context.ServiceManager.createInstanceWithContext(name, self._context)

    def _load_without_window(self, path: Path, options: Mapping[str, Any]) -> Any:
        """Returns None if the file needs a window or if the filter fails. In a window, LibreOffice may try another."""
        if options.get("FilterName") not in _NEEDS_NO_WINDOW:
            return None
        model = self.service("com.sun.star.sheet.SpreadsheetDocument")
        try:
            model.load(self.properties({**options, "URL": path.as_uri()}))
        except Exception:
            model.close(True)
            return None
        return model

    def _load_in_window(self, path: Path, options: Mapping[str, Any]) -> Any:
        frame, self._window = self._window or self._new_window(), None
        model = None
        try:
            model = frame.loadComponentFromURL(path.as_uri(), "_self", 0, self.properties(options))
        finally:
            if model is None:
                frame.dispose()  # Otherwise it closes with its document.
        if model is None:
            raise UnreadableError(any("Password" in answer for answer in self._requests.seen))
        return model

    def _new_window(self) -> Any:
        frame = self._desktop.findFrame("_blank", 0)
        frame.setPropertyValue("LayoutManager", None)  # It would build menus and toolbars, even for a hidden window.
        return frame

    def _close(self, model: Any) -> None:
        model.close(True)
        self._window = self._window or self._new_window()

    def _is_responsive(self) -> bool:
        with suppress(Exception):
            return self._desktop.getComponents() is not None
        return False

    def _launch(self) -> subprocess.Popen[bytes]:
        environment = os.environ | _VARIABLES | {"HOME": str(self._folder), "TMPDIR": str(self._folder)}
        if allocator := next(Path("/usr/lib").glob("*/libjemalloc.so.2"), None):
            environment["LD_PRELOAD"] = str(allocator)  # Saves a tenth of LibreOffice's time.
        quiet = subprocess.DEVNULL
        start = partial(subprocess.Popen, self._command, env=environment, stdin=quiet, stdout=quiet, stderr=quiet)
        return start_confined(start, self._readable)

    def _connect(self, pipe: str) -> Any:
        local = self._uno.getComponentContext()
        resolver = local.ServiceManager.createInstanceWithContext("com.sun.star.bridge.UnoUrlResolver", local)
        deadline = time.monotonic() + _START_TIMEOUT
        while time.monotonic() < deadline and self._process.poll() in (None, _RESTART):
            if self._process.returncode == _RESTART:
                self._process = self._launch()
            # The bridge puts the user's id before a name. So does LibreOffice, but only if it can read /etc/passwd.
            for name in pipe, f"{os.getuid()}_{pipe}":
                with suppress(self._uno.getClass("com.sun.star.uno.Exception")):
                    context = resolver.resolve(f"uno:pipe,name={name};urp;StarOffice.ComponentContext")
                    self._remove_sockets()
                    return context
            time.sleep(0.02)
        self.stop()
        raise Fault("engine-crashed", "LibreOffice did not start.", "Try 'soffice --headless' by hand.", "passing")

    def _remove_sockets(self) -> None:
        """Removes the socket files, so that no other client can connect and none are left behind after a kill."""
        for socket in psutil.Process(self._process.pid).net_connections("unix"):
            if "OSL_PIPE" in (path := str(socket.laddr)):
                Path(path).unlink(missing_ok=True)

    def _disable_remote_schemes(self) -> None:
        """Removes the handlers for `http:` and the like, so that LibreOffice does not even look up a link's host."""
        broker = self.service("com.sun.star.ucb.UniversalContentBroker")
        for each in broker.queryContentProviders():
            if not _LOCAL_SCHEME.fullmatch(each.Scheme):
                broker.deregisterContentProvider(each.ContentProvider, each.Scheme)

    def _disable_media_player(self) -> None:
        # LibreOffice would play each sound and video to get a picture of it, and wait 20 seconds for one.
        if "com.sun.star.comp.avmedia.Manager_GStreamer" in self._context.ServiceManager.getAvailableServiceNames():
            self._context.ServiceManager.remove("com.sun.star.comp.media.Manager_GStreamer")


def _write_profile(target: Path, locale: str) -> None:
    profile = etree.parse(Path(__file__).with_name("profile.xcu"))
    for value in profile.iterfind("item/prop[@{http://openoffice.org/2001/registry}name='ooSetupSystemLocale']/value"):
        value.text = locale
    profile.write(target, encoding="UTF-8", xml_declaration=True)


def _import_bridge(program: Path) -> Any:
    """Imports UNO. The system's folder is on the path only meanwhile, so that no other package is taken from it."""
    sys.path.append(str(uno_folder(program)))
    try:
        import uno
        import unohelper  # noqa: F401
    except ImportError as error:
        remedy = "Run Oakgall on the Python version that the package python3-uno was built for."
        raise Fault("missing-program", f"LibreOffice's bridge does not load: {error}.", remedy, "system") from None
    finally:
        sys.path.pop()
    return uno


def _request_recorder() -> Any:
    """Returns a replacement for LibreOffice's dialogs, which answers none and records what they ask for."""
    import uno
    import unohelper

    class Recorder(unohelper.Base, uno.getClass("com.sun.star.task.XInteractionHandler")):
        def __init__(self) -> None:
            self.seen: list[str] = []

        def handle(self, request: Any) -> None:
            self.seen += [kind.typeName for answer in request.getContinuations() for kind in answer.getTypes()]

    return Recorder()


_running: dict[str, LibreOffice] = {}
"""The running instances by locale, with the most recently used one last. The default locale has the empty key."""


def running(settings: Mapping[str, Any], locale: str = "") -> LibreOffice:
    """Returns the LibreOffice for a locale, and starts it if necessary.

    Each locale has its own instance, so that no setting of one job can affect another.
    """
    if locale:
        locale = _match_locale(locale, running(settings).locales)
    office = _running.pop(locale, None)
    if not office or not office.alive:
        program = program_folder(settings)
        if not program:
            raise Fault("missing-program", "LibreOffice is not installed.", "Run 'oakgall doctor'.", "system")
        if not can_limit_reading():
            print(f"Warning: {NO_LANDLOCK_WARNING}", file=sys.stderr)
        office = LibreOffice(program, locale)
    _running[locale] = office
    for unused in [each for each in _running if each][:-_MAX_OTHER_LOCALES]:
        _running.pop(unused).stop()
    return office


def _match_locale(locale: str, known: list[str]) -> str:
    wanted = locale.replace("_", "-").lower()
    if found := next((each for each in known if each.lower() == wanted), None):
        return "" if found == _DEFAULT_LOCALE else found
    similar = [each for each in known if each.partition("-")[0] == wanted.partition("-")[0]]
    remedy = f"Give a language and a region, such as {', '.join(similar or ['de-DE', 'en-GB'])}."
    raise Fault("bad-parameter", f"The locale '{locale}' is not known.", remedy)
