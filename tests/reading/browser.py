"""Headless Chromium, worked with real mouse, key and touch input."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import pytest

CHROMEDRIVER = shutil.which("chromedriver")
if not CHROMEDRIVER:
    pytest.skip("chromedriver is not on PATH", allow_module_level=True)
webdriver = pytest.importorskip("selenium.webdriver")

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --disable-smooth-scrolling"
)
HEIGHT = 900
Keys = webdriver.Keys


class Browser:
    """Elements are named by CSS selectors, and the first that is in sight is meant."""

    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        service = webdriver.chrome.service.Service(CHROMEDRIVER)
        self.driver = webdriver.Chrome(service=service, options=options)
        self.has_touch = False

    def _send(self, command: str, **parameters):
        return self.driver.execute_cdp_cmd(command, parameters)

    def open(self, page: Path, width: int, touch=False, scheme="light") -> None:
        self.has_touch = touch
        size = {"width": width, "height": HEIGHT, "deviceScaleFactor": 1}
        self._send("Emulation.setDeviceMetricsOverride", mobile=touch, **size)
        self._send("Emulation.setTouchEmulationEnabled", enabled=touch, maxTouchPoints=5)
        colours = {"name": "prefers-color-scheme", "value": scheme}
        self._send("Emulation.setEmulatedMedia", features=[colours])
        self.driver.get("about:blank")
        self.driver.get(page.as_uri())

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

    def errors(self) -> list:
        return [line for line in self.driver.get_log("browser") if line["level"] == "SEVERE"]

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

    def _mouse(self, kind: str, point: dict, **more) -> None:
        self._send("Input.dispatchMouseEvent", type=kind, **{"button": "left", **point, **more})

    def _touch(self, kind: str, *points: dict) -> None:
        fingers = [{**point, "id": index} for index, point in enumerate(points)]
        self._send("Input.dispatchTouchEvent", type=kind, touchPoints=fingers)

    def _stroke(self, points: list[dict]) -> None:
        if self.has_touch:
            self._touch("touchStart", points[0])
            for point in points[1:]:
                self._touch("touchMove", point)
            self._touch("touchEnd")
            return
        self._mouse("mousePressed", points[0], clickCount=1)
        for point in points[1:]:
            self._mouse("mouseMoved", point, buttons=1)
        self._mouse("mouseReleased", points[-1], clickCount=1)

    def press(self, selector: str, share=0.5) -> None:
        """A click or a tap."""
        self._stroke(self.points(selector, share))

    def drag(self, selector: str, start: float, end: float) -> None:
        self._stroke(self.points(selector, *(start + (end - start) * i / 4 for i in range(5))))

    def swipe_up(self, selector: str) -> None:
        (point,) = self.points(selector, 0.5)
        self._stroke([{"x": point["x"] + i, "y": point["y"] - 30 * i} for i in range(6)])

    def spread_fingers(self, selector: str) -> None:
        """About the middle, to three times as far apart."""
        pairs = self.points(selector, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)
        for kind, index in ("touchStart", 0), ("touchMove", 2), ("touchMove", 4):
            self._touch(kind, *pairs[index : index + 2])
        self._touch("touchEnd")

    def wheel_with_control(self, selector: str, turn: int) -> None:
        (point,) = self.points(selector, 0.5)
        self._mouse("mouseWheel", point, button="none", deltaX=0, deltaY=turn, modifiers=2)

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
