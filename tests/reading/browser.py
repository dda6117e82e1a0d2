"""Headless Chromium and Firefox, worked with real mouse, key and touch input."""

from __future__ import annotations

import os
import shutil
import time
from pathlib import Path
from typing import Any

import pytest

webdriver = pytest.importorskip("selenium.webdriver")

CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --disable-smooth-scrolling"
)
# The pages are files, so Firefox needs no name resolved and no service asked.
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.region.update.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "general.smoothScroll": False,
}
HEIGHT = 900
# Seconds. Reading every pixel of a lane is slow on a busy machine.
SCRIPT_PATIENCE = 120
Keys = webdriver.Keys

IN_CHROMIUM = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
BY_MOUSE_AND_TOUCH = pytest.mark.parametrize(
    "browser,touch",
    [("chromium", False), ("chromium", True), ("firefox", False)],
    indirect=["browser"],
    ids=["chromium", "touch", "firefox"],
)


def driver_named(name: str) -> str:
    """On PATH, or where .ci/run installs it."""
    installed = Path(__file__).parents[2] / ".deps" / name / "bin"
    return shutil.which(name) or shutil.which(name, path=installed) or pytest.skip(f"no {name}")


class Browser:
    """Elements are named by CSS selectors, and the first that is in sight is meant."""

    driver: Any
    can_touch = False

    def open(self, page: Path, width: int, touch=False, scheme="light", height=HEIGHT) -> None:
        """With `touch`, a browser that has no touch screen uses the mouse."""
        self.driver.get("about:blank")
        self._emulate(width, height, touch and self.can_touch, scheme)
        self.driver.get(page.as_uri())

    def _emulate(self, width: int, height: int, touch: bool, scheme: str) -> None:
        raise NotImplementedError

    def errors(self) -> list:
        """Those of the pages' scripts, since the last call."""
        raise NotImplementedError

    def run(self, script: str, *arguments):
        """Runs it after the next frame. `seen(selector)` gives the elements that are in sight."""
        return self.driver.execute_async_script(
            "const seen = (selector) => [...document.querySelectorAll(selector)]"
            "  .filter((e) => e.checkVisibility());"
            "const done = arguments[arguments.length - 1];"
            f"requestAnimationFrame(() => setTimeout(() => done((() => {{ {script} }})())));",
            *arguments,
        )

    def texts(self, selector: str) -> list[str]:
        return self.run("return seen(arguments[0]).map((e) => e.textContent)", selector)

    def points(self, selector: str, *shares: float) -> list[dict]:
        """Scrolls it into view, and gives the points at those shares of its width."""
        box = self.run(
            "const e = seen(arguments[0])[0]; e?.scrollIntoView({ block: 'center' });"
            "return e?.getBoundingClientRect().toJSON()",
            selector,
        )
        assert box, f"no {selector} is in sight"
        y = box["y"] + box["height"] / 2
        return [{"x": box["x"] + share * box["width"], "y": y} for share in shares]

    def _act(self, *sources: dict) -> None:
        self.driver.execute("actions", {"actions": sources})

    def _mouse(self, *actions: dict) -> None:
        self._act({"type": "pointer", "id": "mouse", "actions": actions})

    def stroke(self, points: list[dict]) -> None:
        moves = [{"type": "pointerMove", **whole(point)} for point in points]
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._mouse(moves[0], down, *moves[1:], up)

    def hover(self, point: dict) -> None:
        self._mouse({"type": "pointerMove", **whole(point)})

    def wheel(self, point: dict, turn: int, holding: str | None = None) -> None:
        scroll = {"type": "scroll", **whole(point), "deltaX": 0, "deltaY": turn}
        wheel = {"type": "wheel", "id": "wheel", "actions": [{"type": "pause"}, scroll]}
        keys = [{"type": kind, "value": holding} for kind in ("keyDown", "keyUp") if holding]
        keys.insert(1, {"type": "pause"})
        self._act({"type": "key", "id": "key", "actions": keys}, wheel)

    def press(self, selector: str, share=0.5) -> None:
        """A click or a tap."""
        self.stroke(self.points(selector, share))

    def drag(self, selector: str, start: float, end: float) -> None:
        self.stroke(self.points(selector, *(start + (end - start) * i / 4 for i in range(5))))

    def type(self, *keys: str, holding: str | None = None) -> None:
        actions = webdriver.ActionChains(self.driver)
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()

    def tab_to(self, selector: str) -> None:
        for _ in range(150):
            self.type(Keys.TAB)
            if self.driver.execute_script(f"return document.activeElement.matches({selector!r})"):
                return
        pytest.fail(f"Tab does not reach {selector}")

    def paste(self) -> str:
        self.run("document.body.appendChild(document.createElement('textarea')).focus()")
        self.type("v", holding=Keys.CONTROL)
        return self.run("const e = document.activeElement; e.remove(); return e.value")

    def screenshot(self, file: Path) -> None:
        self.driver.save_screenshot(str(file))


def whole(point: dict) -> dict:
    return {axis: int(value) for axis, value in point.items()}


class Chromium(Browser):
    can_touch = True

    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        for flag in CHROMIUM_FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        service = webdriver.chrome.service.Service(driver_named("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)
        self.driver.set_script_timeout(SCRIPT_PATIENCE)
        self.has_touch = False

    def _send(self, command: str, **parameters):
        return self.driver.execute_cdp_cmd(command, parameters)

    def _emulate(self, width: int, height: int, touch: bool, scheme: str) -> None:
        self.has_touch = touch
        size = {"width": width, "height": height, "deviceScaleFactor": 1}
        self._send("Emulation.setDeviceMetricsOverride", mobile=touch, **size)
        self._send("Emulation.setTouchEmulationEnabled", enabled=touch, maxTouchPoints=5)
        colours = {"name": "prefers-color-scheme", "value": scheme}
        self._send("Emulation.setEmulatedMedia", features=[colours])

    def errors(self) -> list:
        return [line for line in self.driver.get_log("browser") if line["level"] == "SEVERE"]

    def _touch(self, kind: str, *points: dict) -> None:
        fingers = [{**point, "id": index} for index, point in enumerate(points)]
        self._send("Input.dispatchTouchEvent", type=kind, touchPoints=fingers)

    def _lift(self, has_moved: bool) -> None:
        """Fingers that leave at speed start a fling, and the tap that stops one makes no click."""
        if has_moved:
            time.sleep(0.15)
        self._touch("touchEnd")

    def stroke(self, points: list[dict]) -> None:
        if not self.has_touch:
            super().stroke(points)
            return
        self._touch("touchStart", points[0])
        for point in points[1:]:
            self._touch("touchMove", point)
        self._lift(has_moved=len(points) > 1)

    def swipe_up(self, selector: str) -> None:
        (point,) = self.points(selector, 0.5)
        self.stroke([{"x": point["x"] + i, "y": point["y"] - 30 * i} for i in range(6)])

    def spread_fingers(self, selector: str) -> None:
        """About the middle, to three times as far apart."""
        pairs = self.points(selector, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)
        for kind, index in ("touchStart", 0), ("touchMove", 2), ("touchMove", 4):
            self._touch(kind, *pairs[index : index + 2])
        self._lift(has_moved=True)


class Firefox(Browser):
    """WebDriver has no commands for a phone's width, a colour scheme or the console. Those go
    through scripts in the browser's own window."""

    def __init__(self) -> None:
        options = webdriver.FirefoxOptions()
        options.add_argument("--headless")
        for name, value in FIREFOX_PREFERENCES.items():
            options.set_preference(name, value)
        service = webdriver.firefox.service.Service(
            driver_named("geckodriver"), service_args=["--allow-system-access"], log_path=os.devnull
        )
        self.driver = webdriver.Firefox(service=service, options=options)
        self.driver.set_script_timeout(SCRIPT_PATIENCE)
        self.driver.set_window_size(1400, HEIGHT + 200)

    def _in_window(self, script: str, *arguments):
        with self.driver.context(self.driver.CONTEXT_CHROME):
            return self.driver.execute_script(script, *arguments)

    def _emulate(self, width: int, height: int, touch: bool, scheme: str) -> None:
        self._in_window(
            "const [width, height, scheme] = arguments, tab = gBrowser.selectedBrowser;"
            "tab.style.cssText = `width:${width}px; height:${height}px`;"
            "tab.getBoundingClientRect();"
            "Services.prefs.setIntPref('layout.css.prefers-color-scheme.content-override', scheme)",
            *(width, height, ["dark", "light"].index(scheme)),
        )

    def errors(self) -> list:
        return self._in_window(
            "const all = Services.console.getMessageArray(); Services.console.reset();"
            "return all.filter((line) => line instanceof Ci.nsIScriptError &&"
            "  !(line.flags & line.warningFlag) && line.sourceName.startsWith('file:'))"
            "  .map((line) => line.message);"
        )


ENGINES = {"chromium": Chromium, "firefox": Firefox}
