import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import * as v from "valibot";
import type { JobRequest } from "../../libs/client/index.ts";
import type { BrineFleet } from "../brine-fleet.ts";
import { check, medianOf, until } from "../measure.ts";
import { duration, type Finding, figure, type Row } from "../row.ts";
import { minionIds } from "../workloads.ts";
import { largeFleet, largeSize } from "./scale.ts";

const OPENS_WITHIN_MS = 1000;
/** Up to this, an answer to a key or a click feels immediate. */
const RESPONDS_WITHIN_MS = 200;
/** A browser reports no task shorter than this. */
const LONG_TASK_MS = 50;
const CONFIG = "master.d/console.conf";

/** Runs in each page before the console does. The grid is shown once the frame that has it is painted. */
const PROBE = `
  globalThis.probe = { gridMs: 0, stallMs: 0 };
  const note = (ms) => { probe.stallMs = Math.max(probe.stallMs, ms); };
  new PerformanceObserver((list) => list.getEntries().forEach((task) => note(task.duration))).observe({ type: "longtask" });
  addEventListener("keydown", (event) => note(performance.now() - event.timeStamp), true);
  const observer = new MutationObserver(() => {
    if (!document.querySelector("#roster [role=option]")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => { probe.gridMs = performance.now(); }));
  });
  observer.observe(document, { childList: true, subtree: true });`;

const probeSchema = v.object({ gridMs: v.number(), stallMs: v.number() });
const readProbe = async (page: Page) => v.parse(probeSchema, await page.evaluate("probe"));

/** Loads the page anew, and gives the time until its grid showed. Stalls count from then. */
async function open(page: Page, url: string): Promise<number> {
  await page.goto(url, { waitUntil: "commit" });
  await until("the grid", async () => (await readProbe(page)).gridMs > 0);
  await page.evaluate("probe.stallMs = 0");
  return (await readProbe(page)).gridMs;
}

/** Moves about the grid until the text shows, and gives the longest task or wait of a key. */
async function stallUntil(page: Page, text: string): Promise<number> {
  await page.locator("#roster").focus();
  await until(`the page to say "${text}"`, async () => {
    await page.keyboard.press("ArrowDown");
    return page.evaluate<boolean>(`document.body.textContent.includes(${JSON.stringify(text)})`);
  });
  // Its layout and painting count too.
  await page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done, 100)))");
  return (await readProbe(page)).stallMs;
}

async function publish({ client }: BrineFleet, request: JobRequest): Promise<string> {
  const { job } = await client.publish({ timeoutSeconds: 120, ...request });
  check(job !== undefined, "nobody matched.");
  return job.jid;
}

function within(work: string, ms: number, limitMs: number, shown = duration(ms)): Finding {
  return {
    work,
    brine: shown,
    against: "",
    result: "",
    target: `at most ${duration(limitMs)}`,
    met: ms <= limitMs,
  };
}

const responsive = (work: string, ms: number): Finding =>
  within(
    `${work}: the longest task or input delay`,
    ms,
    RESPONDS_WITHIN_MS,
    ms < LONG_TASK_MS ? `under ${duration(LONG_TASK_MS)}` : duration(ms),
  );

export const webConsole: Row = {
  name: "console",
  async measure(bench) {
    const { run } = bench;
    const size = largeSize(run);
    const megabytes = run.quick ? 3 : 30;
    const fleet = await largeFleet(bench);
    const external_auth = { file: { "^filename": "passwords", ann: [".*"] } };
    fleet.write({
      passwords: "ann:pw\n",
      [CONFIG]: JSON.stringify({ rest_cherrypy: { disable_ssl: true }, external_auth }),
    });
    await fleet.dev("start", "api");
    const { stdout } = await fleet.dev("status", "--out=json");
    const { api } = v.parse(v.object({ api: v.string() }), JSON.parse(stdout));
    const browser = await (await import("../chromium.ts")).launchChromium();
    const closeBrowser = run.defer(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    await page.addInitScript(PROBE);
    const login = await page.request.post(`${api}/v1/login`, {
      data: { username: "ann", password: "pw", eauth: "file" },
    });
    check(login.ok(), `the login was refused: ${await login.text()}`);
    await page.goto(`${api}/console`);

    const calls = [{ fun: "test.echo", args: ["hello"] }];
    // Hosts take their turns after a pause, so that the page is open when the first returns pour in.
    const jid = await publish(fleet, { target: "sim*", calls, batch: { sizes: "1,50%", waitSeconds: 2 } });
    const url = `${api}/console/jobs/${jid}`;
    await open(page, url);
    check(await page.getByText("In progress").isVisible(), "the job had ended before its page was open.");
    const pouringMs = await stallUntil(page, `Succeeded${figure(size)} hosts`);
    await fleet.settle();
    const openMs = await medianOf(run.rounds(5), async () => {
      const ms = await open(page, url);
      check(
        await page.getByRole("button", { name: `${figure(size)} Succeeded` }).isVisible(),
        "its count is wrong.",
      );
      await page.getByText("hello", { exact: true }).last().waitFor();
      return ms;
    });

    const [real = ""] = minionIds(1);
    const command = `yes 'one line of a long log' | head -c ${megabytes}000000; echo the-$((1+1))nd-end`;
    const large = await publish(fleet, { target: real, calls: [{ fun: "cmd.run", args: [command] }] });
    await fleet.client.follow(large);
    await fleet.settle();
    await open(page, `${api}/console/jobs/${large}`);
    const began = performance.now();
    await page.locator("#roster [role=option]").click();
    const largeMs = await stallUntil(page, "the-2nd-end");
    run.say(`The large return showed after ${duration(performance.now() - began)}`);

    await closeBrowser();
    await fleet.dev("stop", "api");
    rmSync(join(fleet.dir, CONFIG));
    return [
      within(
        `the console, from opening a job on ${figure(size)} minions to its grid`,
        openMs,
        OPENS_WITHIN_MS,
      ),
      responsive(`the console, while ${figure(size)} returns pour in`, pouringMs),
      responsive(`the console, showing a return of ${megabytes} MB`, largeMs),
    ];
  },
};
