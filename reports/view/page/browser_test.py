"""Usage: browser_test.py PAGE JUNIT

Reads the page that suites/selftest/end_to_end/report_test.cpp made, in headless Chromium at a laptop's size.
"""

import pathlib
import shutil
import sys
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select


def start_browser():
    options = webdriver.ChromeOptions()
    # The sandbox cannot start as root, which CI is. No name resolves, so nothing can be fetched.
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1366,768",
                     "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def shown(browser, selector):
    return [each for each in browser.find_elements(By.CSS_SELECTOR, selector) if each.is_displayed()]


def check_opening(browser):
    assert browser.title.startswith("Failed: the stand-in"), browser.title
    headings = shown(browser, "h2")[:3]
    assert [each.text for each in headings] == ["Tested", "Not tested", "New findings (1)"]
    assert headings[-1].location["y"] < browser.execute_script("return innerHeight")
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert len(shown(browser, "article.bad rect.wrong")) == 1 + 6


def check_text_stays_text(browser):
    text = browser.find_element(By.TAG_NAME, "body").text
    assert "<img src=x onerror=" in text and "</dd><script>" in text, text
    assert len(browser.find_elements(By.CSS_SELECTOR, "script, img, link, [src]")) == 1
    links = [each.get_attribute("href") for each in browser.find_elements(By.CSS_SELECTOR, "[href]")]
    assert links and all(link.startswith("file:") and pathlib.Path(unquote(urlparse(link).path)).is_file() for link in links), links
    assert browser.get_log("browser") == []


def check_filter(browser):
    assert len(shown(browser, "article")) == 3
    words = browser.find_element(By.ID, "words")
    words.send_keys("DGRAD wrong")
    assert ["conv.dgrad" in each.text for each in shown(browser, "article h3")] == [True]
    words.send_keys("\b" * 6)
    assert [each.text for each in shown(browser, "section > .scroll td:first-child")] == ["conv.dgrad legacy"]
    words.send_keys("\b" * 5)
    Select(browser.find_element(By.ID, "kind")).select_by_visible_text("wrong-status")
    assert browser.find_element(By.ID, "shown").text == "1 of 3 shown"


def check_sorting(browser):
    browser.refresh()
    table = max(shown(browser, "section > .scroll table"), key=lambda each: len(each.find_elements(By.TAG_NAME, "tr")))
    head = table.find_element(By.TAG_NAME, "th")

    def after_a_click():
        browser.execute_script("arguments[0].click()", head)
        return [each.text for each in table.find_elements(By.CSS_SELECTOR, "td:first-child")]

    rising = after_a_click()
    assert len(set(rising)) > 1 and rising == sorted(rising), rising
    assert after_a_click() == rising[::-1]
    assert browser.execute_script('return ["10 ms", "9 s", "800 us"].sort(compare)') == ["800 us", "10 ms", "9 s"]


def check_junit(path):
    suite = ElementTree.parse(path).getroot().find("testsuite")
    assert len(suite.findall("testcase")) == int(suite.get("tests"))
    assert len(suite.findall("testcase/failure")) == int(suite.get("failures")) == 1
    assert "<img src=x" in suite.find("testcase/failure").text


if __name__ == "__main__":
    check_junit(sys.argv[2])
    with start_browser() as chromium:
        chromium.get(pathlib.Path(sys.argv[1]).resolve().as_uri())
        check_opening(chromium)
        check_text_stays_text(chromium)
        check_filter(chromium)
        check_sorting(chromium)
