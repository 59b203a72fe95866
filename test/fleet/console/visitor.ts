import axe from "axe-core";
import { expect } from "vitest";

/** One person at a browser, with cookies of their own. */
export class Visitor {
  /** What the page has thrown or complained of, which includes each breach of its content security policy. */
  readonly faults: string[] = [];
  readonly page;
  readonly #base: string;

  constructor(page, url) {
    this.page = page;
    this.#base = `${url}/console`;
    page.setDefaultTimeout(90_000);
    page.on("pageerror", (error) => this.faults.push(error.stack));
    page.on("console", (message) => {
      const text = message.text();
      if (message.type() === "error" && !text.startsWith("Failed to load resource")) this.faults.push(text);
    });
    page.on("request", (request) => request.url().startsWith(url) || this.faults.push(request.url()));
  }

  static async at(browser, url) {
    return new Visitor(await browser.newPage({ viewport: { width: 1280, height: 800 } }), url);
  }

  /** Loads the page anew. */
  open(path) {
    return this.page.goto(this.#base + path);
  }

  /** Goes there as a link does. */
  go(path) {
    return this.page.evaluate((url) => history.pushState(null, "", url), this.#base + path);
  }

  field(label) {
    return this.page.getByLabel(label, { exact: true });
  }

  role(role, name) {
    return this.page.getByRole(role, { name, exact: true });
  }

  press(name) {
    return this.role("button", name).click();
  }

  /** Waits for the text, anywhere or in the card with that heading. */
  sees(text, card = undefined) {
    return (card ? this.role("region", card) : this.page).getByText(text).first().waitFor();
  }

  async seesHosts(...labels) {
    for (const label of labels) await this.role("option", label).waitFor();
  }

  async logIn(user, password = "pw") {
    await this.field("User").fill(user);
    await this.field("Password").fill(password);
    await this.page.keyboard.press("Enter");
  }

  /** Presses Tab until the focus is on the element. */
  async tabTo(locator) {
    await locator.waitFor();
    for (let presses = 0; !(await locator.evaluate((each) => each === document.activeElement)); presses++) {
      expect(presses, `Tab never reached ${locator}`).toBeLessThan(40);
      await this.page.keyboard.press("Tab");
    }
  }

  async checkAccessibility() {
    const { page } = this;
    if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
    const found = await page.evaluate(async () => {
      const { violations } = await window.axe.run({ preload: false, resultTypes: ["violations"] });
      return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    });
    expect(found, page.url()).toEqual([]);
    const overflow = await page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);
    expect(overflow, `${page.url()} is wider than the screen`).toBeLessThanOrEqual(0);
  }
}
