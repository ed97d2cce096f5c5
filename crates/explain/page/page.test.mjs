// Uses the pages that tests/explain/page.rs has written to the working folder.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const { CHROMIUM, ODD_FILE = "", ODD_NAME = "", ODD_COMMENT = "" } = process.env;

/** @typedef {import("playwright-core").Page} Page */

/** @param {Page} page */
const heading = (page) => page.locator("h2").innerText();

test("the page", async (suite) => {
  const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
  suite.after(() => browser.close());

  /**
   * No page may fail, or ask for anything but itself.
   * @param {string} title
   * @param {string} name
   * @param {(page: Page) => Promise<void>} use
   */
  const check = (title, name, use) =>
    suite.test(title, async () => {
      const [page, address] = [await browser.newPage(), pathToFileURL(`${name}.html`).href];
      /** @type {string[]} */
      const faults = [];
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("console", (message) => faults.push(message.text()));
      page.on("request", (request) => request.url().startsWith(address) || faults.push(request.url()));
      await page.goto(address);
      await use(page);
      await page.close();
      assert.deepEqual(faults, []);
    });

  await check("shows the heaviest finding with its source and fixes", "small", async (page) => {
    assert.equal(await page.locator(".row").count(), 2);
    assert.equal(await heading(page), "image->width is loaded on every iteration in fill");
    assert.equal(await page.locator("mark.access").innerText(), "image->width");
    assert.match(await page.locator(".line.blocker").first().innerText(), /out\[x\] = x;/);
    assert.match(await page.locator(".advice").first().innerText(), /restrict\s+Be sure that/);
  });

  await check("leads from the access to the blocker and back", "small", async (page) => {
    await page.locator(".row").nth(1).click();
    await page.getByRole("button", { name: "Go to the blocker" }).click();
    assert.match(await page.locator(":focus").innerText(), /call to step may change it/);
    await page.locator(":focus").getByRole("button").click();
    assert.match(await page.locator(":focus").innerText(), /Estimated to run once/);
    const lines = await page.locator(".line").count();
    await page.getByRole("button", { name: "More lines" }).click();
    assert.ok((await page.locator(".line").count()) > lines);
  });

  await check("keeps the finding in the address", "small", async (page) => {
    await page.locator("#list").press("ArrowDown");
    await page.reload();
    assert.match(await heading(page), /in far$/);
  });

  await check("filters", "small", async (page) => {
    for (const [menu, value] of Object.entries({ file: "far.c", function: "far", reason: "opaque-call" })) {
      await page.selectOption(`#${menu}`, value);
      assert.match(await page.locator("#summary").innerText(), /^1 of 2 findings/);
      assert.match(await heading(page), /in far$/);
      await page.selectOption(`#${menu}`, "");
    }
    await page.fill("#search", "WIDTH fill.c:3");
    assert.match(await heading(page), /in fill$/);
    await page.fill("#search", "absent");
    assert.equal(await page.locator("main").innerText(), "No finding matches the filters.");
  });

  await check("draws the clobber path", "small", async (page) => {
    assert.match((await page.locator("svg .blocker text").first().textContent()) ?? "", /MemoryDef.*store/);
    assert.match((await page.locator("svg .access text").first().textContent()) ?? "", /MemoryUse.*load/);
    assert.match((await page.locator("svg text.on-path").first().textContent()) ?? "", /MemoryPhi/);
    assert.equal(await page.locator("svg .edge.back.on-path").count(), 1);
  });

  await check("draws a large function piece by piece, without overlaps", "wide", async (page) => {
    const boxes = page.locator("svg .box");
    const first = await boxes.count();
    await page.locator("svg .reveal").first().click();
    assert.ok(first < 10 && (await boxes.count()) > first);
    await page.getByRole("button", { name: "Show all" }).click();
    const all = await boxes.evaluateAll((boxes) => boxes.map((box) => box.getBoundingClientRect().toJSON()));
    assert.ok(all.length > 40);
    all.forEach((a, index) => {
      for (const b of all.slice(0, index)) {
        assert.ok(a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top);
      }
    });
  });

  await check("makes only the rows in view", "many", async (page) => {
    await page.locator("#list").press("End");
    assert.match(await heading(page), /in once2999$/);
    assert.ok((await page.locator(".row").count()) < 30);
    assert.match(await page.locator("[aria-selected=true]").innerText(), /^3000/);
  });

  await check("says when there is nothing", "none", async (page) => {
    assert.equal(await page.locator("main").innerText(), "No access looks avoidable.");
  });

  await check("keeps odd text as text", "odd", async (page) => {
    const text = (await page.locator("main").textContent()) ?? "";
    for (const odd of [ODD_FILE, ODD_NAME, ODD_COMMENT]) {
      assert.ok(odd && text.includes(odd.replace(/[\p{Cc}\u202e]/gu, "\ufffd")), `${odd} is not in ${text}`);
    }
    assert.equal(await page.locator("img, b, i").count(), 0);
    assert.equal(await page.title(), "memopt explain");
    assert.equal(await page.locator("mark.access").innerText(), "image->width");
    await page.selectOption("#function", { index: 1 });
    assert.equal(await page.locator(".row").count(), 1);
  });

  await check("follows the colour scheme", "small", async (page) => {
    for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
      await page.emulateMedia({ colorScheme });
      const { color, backgroundColor } = await page.evaluate(() => ({ ...getComputedStyle(document.body) }));
      const [ink, paper] = [color, backgroundColor].map((colour) => Number(colour.match(/\d+/)));
      assert.ok(colorScheme === "light" ? paper - ink > 150 : ink - paper > 150);
    }
  });
});
