"""An audit's report in a real browser, with a thousand episodes and names that look like markup."""

import html
import json
import os
import re
import shutil
import subprocess

import cv2
import numpy as np
import pytest

from armsight.agent.audit_format import AuditedEpisode, AuditFinding, FindingEvidence
from armsight.agent.audit_reader import Audit
from armsight.values import Movement
from armsight.visualization.report.audit_page import write_page

BROWSER = shutil.which("chromium")
OFFLINE = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--no-pings",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-breakpad",
    "--disable-sync",
    "--disable-features=MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,DnsOverHttps,AsyncDns",
]
MARKUP = '</style></script><b id="injected">"$&amp;'
USER = """<iframe src="report.html" width="1100" height="800"></iframe><pre></pre><script>
onload = async () => {
  const page = frames[0].document;
  const all = selector => [...page.querySelectorAll(selector)];
  const seen = {injected: all("#injected").length, title: all("h1")[0].textContent, rows: all(".row").length - 1};
  seen.answer = all(".verdict")[0].textContent;
  seen.order = all("section").map(section => section.id).slice(0, 3);
  seen.worst = all("summary h3").slice(0, 2).map(name => name.textContent);
  seen.message = all(".episode p")[0].textContent;
  seen.plotted = all(".episode .line.logged")[0].getTotalLength() > 400;
  seen.pictures = all("img").every(image => image.src.startsWith("data:image/jpeg"));
  all("[data-show=faulty]")[0].click();
  seen.filtered = all(".row").filter(row => row.checkVisibility()).length - 1;
  const card = all("details").at(-1);
  seen.card = [card.open];
  all(`.cells a[href="#${card.id}"]`)[0].click();
  await new Promise(done => frames[0].addEventListener("hashchange", done));
  seen.card.push(card.open);
  document.querySelector("pre").textContent = JSON.stringify(seen);
};
</script>"""


def episode(number):
    findings = ()
    if number % 20 == 3:
        series = {"times": (0, 1, 2), "logged": (0, 1, 0), "seen": (0, None, 1)}
        evidence = FindingEvidence(picture="frame.jpg", time=1, drawn=("logged",), joint=MARKUP, unit="rad", **series)
        kind = "log" if number == 503 else "delay"
        findings = (AuditFinding(kind=kind, nature="late", message=MARKUP, camera=MARKUP, evidence=evidence),)
    return AuditedEpisode(
        episode=MARKUP if number == 7 else number,
        name=MARKUP if number == 7 else f"episode_{number}",
        verdict="faulty" if findings else "unchecked" if number == 7 else "ok",
        findings=findings,
        reason=MARKUP,
        seconds=20,
        movements=tuple(Movement(("Resting", MARKUP)[start % 2], start, start + 1) for start in range(20)),
    )


@pytest.mark.skipif(BROWSER is None, reason="needs chromium")
def test_the_report_answers_in_order_filters_and_keeps_text_as_text(tmp_path):
    counts = {"ok": 949, "faulty": 50, "unchecked": 1}
    about = {"data_set": MARKUP, "arm": MARKUP, "cameras": [], "counts": counts, "findings": [], "placements": []}
    (tmp_path / "audit.json").write_text(json.dumps({"version": 1, "complete": True, **about}))
    (tmp_path / "episodes.jsonl").write_text("".join(episode(number).to_line() for number in range(1000)))
    cv2.imwrite(str(tmp_path / "frame.jpg"), np.zeros((30, 40, 3), np.uint8))
    write_page(Audit(tmp_path), tmp_path, tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 1.5e6

    (tmp_path / "user.html").write_text(USER)
    command = [BROWSER, "--headless", "--disable-gpu", f"--user-data-dir={tmp_path / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")  # Chromium has none for root, and does not start without this.
    command += [*OFFLINE, "--allow-file-access-from-files", "--virtual-time-budget=5000", "--dump-dom"]
    done = subprocess.run([*command, (tmp_path / "user.html").as_uri()], capture_output=True, text=True, timeout=200)
    assert json.loads(html.unescape(re.search("<pre>(.*?)</pre>", done.stdout)[1])) == {
        "injected": 0,
        "title": MARKUP,
        "rows": 1000,
        "answer": "Yes, once you drop 50 of the 1000 episodes. 1 could not be checked.",
        "order": ["answer", "set", "drop"],
        "worst": ["Episode 503", "Episode 3"],
        "message": MARKUP,
        "plotted": True,
        "pictures": True,
        "filtered": 50,
        "card": [False, True],
    }
