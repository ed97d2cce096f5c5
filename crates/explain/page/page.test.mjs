// Uses the pages that tests/explain/page.rs has written to the working folder.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const { CHROMIUM, ODD_FILE = "", ODD_NAME = "", ODD_COMMENT = "" } = process.env;

/** @typedef {import("playwright-core").Page} Page */

/** @param {Page} page */
const heading = (page) => page.locator("h2").innerText();

/** @param {Page} page */
const selectedRank = (page) => page.locator("[aria-selected=true] .rank").innerText();

/**
 * Does something that changes the address, and waits until the page has followed it.
 * @param {Page} page
 * @param {() => Promise<unknown>} action
 */
async function navigate(page, action) {
  const followed = await page.evaluateHandle(() => ({
    done: new Promise((resolve) => addEventListener("hashchange", () => resolve(null), { once: true })),
  }));
  await action();
  await followed.evaluate(({ done }) => done);
}

/** @param {import("playwright-core").Locator} locator */
async function boxOf(locator) {
  return (await locator.boundingBox()) ?? assert.fail("it is not on the screen");
}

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
    await navigate(page, () => page.locator(".row").nth(1).click());
    await page.getByRole("button", { name: "Go to the blocker" }).click();
    assert.match(await page.locator(":focus").innerText(), /call to step may change it/);
    await page.locator(":focus").getByRole("button").click();
    assert.match(await page.locator(":focus").innerText(), /Estimated to run once/);
    const lines = await page.locator(".line").count();
    await page.getByRole("button", { name: "More lines" }).click();
    assert.ok((await page.locator(".line").count()) > lines);
    await page.getByRole("button", { name: "Fewer lines" }).click();
    assert.equal(await page.locator(".line").count(), lines);
  });

  await check("keeps the finding in the address", "small", async (page) => {
    await page.locator("#list").press("ArrowDown");
    await page.reload();
    assert.match(await heading(page), /in far$/);
  });

  await check("filters", "small", async (page) => {
    for (const [menu, value] of Object.entries({ file: "far.c", function: "far", reason: "opaque-call" })) {
      await page.selectOption(`#${menu}`, value);
      assert.match(await page.locator("#count").innerText(), /^1 of 2 findings/);
      assert.match(await heading(page), /in far$/);
      await page.selectOption(`#${menu}`, "");
    }
    await page.fill("#search", "WIDTH fill.c:3");
    assert.match(await heading(page), /in fill$/);
  });

  await check("moves through the list with no Tab first, and from the search", "small", async (page) => {
    await page.keyboard.press("ArrowDown");
    assert.equal(await selectedRank(page), "2");
    await page.keyboard.press("/");
    await page.keyboard.press("ArrowUp");
    assert.equal(await selectedRank(page), "1");
    await page.keyboard.type("far");
    assert.equal(await page.inputValue("#search"), "far");
    assert.equal(await selectedRank(page), "2");
  });

  await check("counts each choice beside the other filters", "small", async (page) => {
    const reasons = () => page.locator("#reason option").allTextContents();
    assert.deepEqual(await reasons(), ["All reasons", "opaque-call (1)", "same-type (1)"]);
    await page.selectOption("#file", "fill.c");
    assert.deepEqual(await reasons(), ["All reasons", "same-type (1)"]);
    assert.equal(await page.locator("#file option").count(), 3);
  });

  await check("keeps the selection through an empty result, and clears all filters", "small", async (page) => {
    await page.keyboard.press("ArrowDown");
    await page.check("#fixable");
    await page.selectOption("#file", "far.c");
    await page.fill("#search", "absent");
    assert.equal(await page.locator(".row").count(), 0);
    assert.ok(await page.getByText("No finding matches the filters.").isVisible());
    await page.getByRole("button", { name: "Clear filters" }).click();
    assert.equal(await page.locator(".row").count(), 2);
    assert.equal(await selectedRank(page), "2");
    assert.deepEqual([await page.inputValue("#search"), await page.inputValue("#file")], ["", ""]);
    assert.equal(await page.isChecked("#fixable"), false);
  });

  await check("applies the filters that it shows after Back", "small", async (page) => {
    const state = async () => [await page.inputValue("#file"), await page.locator(".row").count()];
    await page.selectOption("#file", "far.c");
    await page.goto("about:blank");
    await page.goBack();
    assert.deepEqual(await state(), ["far.c", 1]);
    await navigate(page, () => page.evaluate(() => (location.hash = "#1")));
    assert.deepEqual(await state(), ["", 2]);
    await navigate(page, () => page.evaluate(() => history.back()));
    assert.deepEqual(await state(), ["far.c", 1]);
  });

  await check("says that a link's finding is missing, and shows one that was hidden", "small", async (page) => {
    await navigate(page, () => page.evaluate(() => (location.hash = "#99")));
    assert.equal(await page.locator("main").innerText(), "This report has no finding 99. It has 2 findings.");
    assert.equal(await page.locator("[aria-selected=true]").count(), 0);
    await navigate(page, () => page.evaluate(() => (location.hash = "#1?file=far.c")));
    assert.equal(await selectedRank(page), "1");
    assert.equal(await page.inputValue("#file"), "");
    assert.match(await page.getByRole("alert").innerText(), /The filters hid finding 1/);
  });

  await check("searches names and not prose, and has paths within the project", "project", async (page) => {
    assert.deepEqual(await page.locator("#file option").allTextContents(), [
      "All files",
      "lib/far.c (1)",
      "src/fill.c (1)",
    ]);
    assert.ok(!(await page.content()).includes("my work"));
    const found = { h: 0, src: 0, loaded: 0, "(": 0, w: 1, idt: 1, step: 1, "src/": 1, "fill.c:3": 1, "far.c:6": 0 };
    for (const [term, count] of Object.entries(found)) {
      await page.fill("#search", term);
      assert.equal(await page.locator(".row").count(), count, term);
    }
  });

  await check("leads to the findings that share a cause", "causes", async (page) => {
    await navigate(page, () => page.getByRole("link", { name: "Summary" }).click());
    await navigate(page, () => page.getByRole("link", { name: "The call to step at shared.c:4" }).click());
    assert.match(await page.locator("#count").innerText(), /^2 of 3 findings/);
    assert.match(await page.locator(".cause").innerText(), /^2 findings have one cause/);
  });

  await check("opens on a chart of where the time goes, whose bars lead to the findings", "costly", async (page) => {
    assert.equal(await heading(page), "Where memory time goes");
    let total = 0;
    for (const part of await page.locator(".part").all()) {
      const amount = Number((await part.locator(".amount").innerText()).replace(/[<%]/g, ""));
      const [fill, track] = [await boxOf(part.locator(".fill")), await boxOf(part.locator(".track"))];
      assert.ok(Math.abs((100 * fill.width) / track.width - amount) < 1, `the bar for ${amount}% has another length`);
      total += amount;
    }
    assert.ok(Math.abs(total - 100) < 2.5, `the parts add up to ${total}%`);
    await navigate(page, () => page.getByRole("link", { name: "Allocation", exact: true }).press("Enter"));
    assert.equal(await page.inputValue("#category"), "allocation");
    assert.match(await heading(page), /in main$/);
    assert.equal(await page.locator("#list:focus").count(), 1);
  });

  await check("draws a struct's fields to scale, in cache lines", "costly", async (page) => {
    await page.selectOption("#reason", "sparse-struct");
    const first = page.locator(".bytes").first();
    const fields = await first.locator("span").evaluateAll((all) => all.map((own) => [own.className, own.textContent]));
    assert.deepEqual(fields.flat(), ["cold", "<b>id", "padding", "", "hot", "mass", "cold", "name"]);
    const [line, hot] = [await boxOf(first), await boxOf(first.locator(".hot"))];
    assert.ok(Math.abs(hot.width - line.width / 8) < 1 && Math.abs(hot.x - line.x - line.width / 8) < 1);
    assert.equal(await page.locator(".skipped").innerText(), "⋮ 12 more cache lines");
    await page.locator("summary").press("Enter");
    assert.match(await page.locator("tr", { hasText: "mass" }).innerText(), /8\s+8\s+20,00\d/);
    assert.equal(await page.locator("b").count(), 0);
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

  await check("grows a graph a little at a time, around the block that was chosen", "wide", async (page) => {
    const [boxes, picture, frame] = ["svg .box", "svg", ".drawing"].map((selector) => page.locator(selector));
    const first = await boxes.count();
    const most = page.locator("[data-block]", { has: page.getByRole("button", { name: /of \d\d hidden/ }) }).first();
    const block = page.locator(`[data-block="${await most.getAttribute("data-block")}"]`);
    await block.getByRole("button").focus();
    const before = await boxOf(block.locator(".box"));
    for (const steps of [1, 2]) {
      await page.keyboard.press("Enter");
      const after = await boxOf(block.locator(".box"));
      assert.equal(await boxes.count(), first + 6 * steps);
      assert.ok(Math.hypot(after.x - before.x, after.y - before.y) < 2, "the block has moved");
    }
    await page.getByRole("button", { name: "Undo" }).click();
    assert.equal(await boxes.count(), first + 6);

    await page.getByRole("button", { name: "Show all" }).click();
    const { width } = await boxOf(picture);
    assert.ok(width < 2000, `it is ${width} px wide`);
    await frame.press("+");
    assert.ok(Math.abs((await boxOf(picture)).width - 1.25 * width) < 1);
    await frame.press("f");
    const [fitted, room] = [await boxOf(picture), await boxOf(frame)];
    assert.ok(fitted.y > room.y - 1 && fitted.height < room.height + 1 && fitted.width < room.width + 1);
    await frame.press("0");
    assert.deepEqual([await boxes.count(), await page.getByLabel("Zoom").innerText()], [first, "100%"]);
  });

  await check("fits a narrow screen", "wide", async (page) => {
    await page.setViewportSize({ width: 360, height: 700 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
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
