// SPDX-License-Identifier: GPL-2.0-or-later
// Uses the page of `dcprof export` as a person would.
'use strict';

const assert = require('node:assert/strict');
const {ROW, clickRow, colourAt, drag, hoverBox, press, rows, run, says, typeRange} = require('./page_driver');

const NAME = 5;
const names = async page => (await rows(page, 'functions')).map(row => row[NAME]);
const focused = page => page.evaluate(() => `${document.activeElement.closest('table')?.id}: ${document.activeElement.textContent}`);

// Whether all of an element lies inside the nearest one around it that fits the selector.
const isInside = (locator, around) => locator.evaluate((part, selector) => {
  const [own, outer] = [part, part.closest(selector)].map(one => one.getBoundingClientRect());
  return own.top >= outer.top && own.bottom <= outer.bottom && own.right <= outer.right && part.scrollWidth <= part.clientWidth;
}, around);

// All that the controls say, and all that follows from them.
async function snapshot(page) {
  await page.mouse.move(0, 0);
  return {
    fields: await page.$$eval('select, input', found => found.map(field => field.value)),
    buttons: await page.$$eval('[aria-pressed]', found => found.map(button => button.ariaPressed)),
    texts: await page.$$eval('#selected, #matched, #status, #function, [aria-sort]', found => found.map(one => one.textContent)),
    functions: await rows(page, 'functions'),
  };
}

// Points at the widest box in view that a search has coloured.
async function hoverMatch(page) {
  const found = await page.$eval('#flame canvas', (canvas, row) => {
    let widest = {size: 0};
    for (let y = 1; y < canvas.height; y += row / 2) {
      const {data} = canvas.getContext('2d').getImageData(0, y, canvas.width, 1);
      for (let x = 0, size = 0; x < canvas.width; x++) {
        size = data.slice(4 * x, 4 * x + 3).join() === '240,138,224' ? size + 1 : 0;
        if (size > widest.size) widest = {size, x: x - size / 2, y};
      }
    }
    return widest;
  }, ROW);
  if (found.size > 0) await page.hover('#flame', {position: {x: found.x, y: found.y}});
  return found.size;
}

run({
  async tables(page) {
    await says(page, 'selected', /^900 samples/);
    assert.deepEqual((await rows(page, 'functions'))[0], ['66.67%', '600', '600', '66.67%', '600', 'hot', 'shape-nofp']);
    assert.match((await rows(page, 'source')).find(row => row[0] === '66.67%')[2], /FIRST/);
    await page.click('#inline');
    assert.deepEqual((await rows(page, 'functions')).slice(0, 2), [
      ['66.67%', '600', '600', '66.67%', '600', 'touch (inlined)', 'shape-nofp'],
      ['33.33%', '300', '300', '33.33%', '300', 'cold', 'shape-nofp']]);
    assert.match((await rows(page, 'source')).find(row => row[0] === '100.00%')[2], /TOUCH/);
    await clickRow(page, 'functions', 'hot');
    assert.deepEqual(await rows(page, 'callers'), [['50.00%', '450', 'left'], ['16.67%', '150', 'right']]);
    await clickRow(page, 'callers', 'right');
    assert.deepEqual(await rows(page, 'callees'), [['33.33%', '300', 'cold'], ['16.67%', '150', 'hot']]);
    await page.click('th:has-text("Total") button');
    assert.equal((await rows(page, 'functions'))[0][3], '100.00%');
    await page.click('th:has-text("Total") button');
    assert.equal((await names(page))[0], 'cold');
    await says(page, 'trust', /0 lost0 cut0 unnamed/);
  },

  async keyboard(page) {
    await page.click('#inline');
    await press(page, '/');
    await page.keyboard.type('^(hot|touch)$');
    await says(page, 'matched', /66\.67%/);
    assert.equal((await rows(page, 'functions')).length, 2);
    await press(page, 'Tab', 'Tab', 'Tab', ...Array(6).fill('ArrowDown'));
    await says(page, 'status', /^50\.00% · 450 events · 450 samples .* left$/);
    await press(page, 'ArrowRight', 'Enter');
    await says(page, 'function', /^right$/);
    // Zoomed on right, its callee cold begins at the left edge.
    await hoverBox(page, 20, 7);
    await says(page, 'status', /^33\.33% .* cold$/);
    await press(page, 'Escape');
    await hoverBox(page, 21, 7);
    await says(page, 'status', /^50\.00% .* hot$/);
    await press(page, 'i', 'ArrowDown');
    await says(page, 'status', /^66\.67% .* touch \(inlined\)$/);
  },

  async filters(page) {
    await says(page, 'selected', /^400 samples/);
    await page.selectOption('#process', {index: 2});
    await says(page, 'selected', /^100 samples/);
    await page.click('#reset');
    await page.selectOption('#thread', {index: 1});
    await says(page, 'selected', /^300 samples/);
    await page.click('#tracks .track:nth-child(2) button');
    await says(page, 'selected', /^100 samples/);
    await page.click('#reset');
    await drag(page, 0.5, 1.01);
    await says(page, 'selected', /^100 samples/);
    await drag(page, 0.3, 0.3);
    await says(page, 'selected', /^400 samples/);
    await page.selectOption('#event', {index: 1});
    await says(page, 'selected', /^(39|40|41) samples/);
  },

  async address(page) {
    const steps = [
      () => page.selectOption('#event', {index: 1}),
      () => page.selectOption('#process', {index: 1}),
      () => page.selectOption('#thread', {index: 1}),
      () => drag(page, 0, 0.9),
      () => page.click('#inline'),
      () => page.click('#invert'),
      () => page.click('#flame', {position: {x: 20, y: 2.5 * ROW}}),
      () => page.locator('#search').pressSequentially('t|a&b=#'),
      () => page.click('th:has-text("Total") button'),
      () => clickRow(page, 'functions', 'right'),
    ];
    const seen = [await snapshot(page)];
    for (const step of steps) {
      await step();
      seen.push(await snapshot(page));
      assert.notDeepEqual(seen.at(-1), seen.at(-2));
    }
    const last = seen.at(-1), shared = page.url();
    await page.reload();
    assert.deepEqual(await snapshot(page), last);
    await page.goto('about:blank');
    await page.goBack();
    assert.deepEqual(await snapshot(page), last);
    for (const earlier of seen.slice(0, -1).reverse()) {
      await page.goBack();
      await page.evaluate(() => new Promise(requestAnimationFrame));
      assert.deepEqual(await snapshot(page), earlier);
    }
    await page.goto('about:blank');
    await page.goto(shared);
    assert.deepEqual(await snapshot(page), last);
    await page.click('#reset');
    assert.deepEqual(await snapshot(page), seen[0]);

    await page.goto('about:blank');
    await page.goto(shared.replace(/#.*/, '#event=9&pid=x&from=y&zoom=1e9.z&function=-3&sort=none'));
    assert.deepEqual(await snapshot(page), seen[0]);
  },

  async names(page) {
    assert.equal((await names(page))[0], 'books::Ledger::settle');
    assert.ok((await names(page)).includes('books::operator<'));
    await says(page, 'signature', /^books::Ledger<std::map<.{300,}::settle\(/);
    assert.ok(await isInside(page.locator('#functions .name').getByText('audit', {exact: true}), 'td'));

    const found = async words => {
      await page.fill('#search', words);
      return names(page);
    };
    assert.deepEqual(await found('books::Ledger::settle'), ['books::Ledger::settle']);
    await says(page, 'matched', new RegExp(`^${(await rows(page, 'functions'))[0][3]} in 1 place`));
    assert.deepEqual(await found('Ledger::set…'), ['books::Ledger::settle']);
    assert.deepEqual(await found('operator<'), ['books::operator<']);
    await found('^worker$');
    await says(page, 'matched', /^0\.00% in 0 places/);
    await found('books::post');
    await page.click('#also-inlined');
    assert.deepEqual((await rows(page, 'functions')).map(row => [row[2], row[NAME]]), [['2,000', 'books::post (inlined)']]);
    assert.deepEqual(await found('books::post (inlined)'), ['books::post (inlined)']);
  },

  async ways(page) {
    await page.fill('#search', 'needle');
    assert.equal(await hoverMatch(page), 0);
    assert.ok(await page.isDisabled('#unzoom'));
    await page.press('#search', 'Enter');
    assert.ok(await hoverMatch(page) >= 70);
    await says(page, 'status', /· 1 sample .* needle$/);
    await page.click('#unzoom');
    await says(page, 'status', /^100\.00% .* all$/);

    await page.click('#invert');
    await page.click('#next');
    assert.ok(await hoverMatch(page) >= 70);
    await page.click('#reset');

    await clickRow(page, 'functions', 'audit');
    const hottest = page.locator('#source tr', {hasText: 'HOTTEST'});
    assert.ok(await isInside(hottest, '.scroll'));
    assert.ok(!await isInside(page.locator('#source tr').first(), '.scroll'));
    await page.click('#locate');
    await says(page, 'status', /audit$/);
    await page.click('#reset');
    await says(page, 'status', / all$/);

    await clickRow(page, 'functions', 'spread');
    assert.deepEqual((await rows(page, 'callees')).slice(12), [['and 8 more']]);
    await page.press('#callees .more', 'Enter');
    assert.equal((await rows(page, 'callees')).filter(row => row[2] === 'branch').length, 20);
    assert.match(await focused(page), /^callees: .*branch$/);
    await press(page, 'Enter');
    assert.deepEqual(await rows(page, 'callees'), [['nothing']]);
    assert.match(await focused(page), /^callers: .*spread$/);
  },

  async themes(page) {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({colorScheme: 'dark'});
    await page.reload();
    assert.notEqual(await background(), light);
    await page.click('#theme');
    assert.equal(await background(), light);
  },

  // Only cold, below right, does more than before.
  async difference(page) {
    const listed = await rows(page, 'functions'), rowOf = name => listed.find(row => row[7] === name).slice(0, 7);
    assert.deepEqual(rowOf('cold'), ['300', '1,020', '3.40x', '300', '1,020', '3.40x', '+720']);
    assert.deepEqual(rowOf('right'), ['0', '0', '', '450', '1,170', '2.60x', '+720']);
    assert.deepEqual(rowOf('left'), ['0', '0', '', '450', '450', '1.00x', '0']);
    assert.deepEqual(listed.slice(-2).map(row => row[7]), ['hot', 'left']);
    assert.equal(await page.locator('#functions tr:has([title=right]) .grew').count(), 1);

    await hoverBox(page, 1000, 5);
    await says(page, 'status', /^450 events before, 1,170 events after \(2\.60x\) · 50\.00% to 72\.22% .* right$/);
    const colour = x => colourAt(page, '#flame canvas', x, 5.5 / 7);
    const [grew, same] = [await colour(0.8), await colour(0.2)];
    assert.ok(grew[0] > grew[2] + 50, 'what grew is red');
    assert.ok(Math.abs(same[0] - same[2]) < 10 && same[3] === 255, 'what did the same work is grey');

    for (const id of ['timeline', 'from', 'thread']) assert.ok(await page.isHidden(`#${id}`));
    await page.goto(`${page.url()}#from=0.001&to=0.002&tid=1`);
    await page.reload();
    assert.deepEqual(await rows(page, 'functions'), listed);
  },

  async hostile(page) {
    assert.equal((await rows(page, 'functions', true))[0][NAME], process.env.HOSTILE_SHOWN);
    await says(page, 'thread', /<\/script>;"/);
    await says(page, 'tracks', /<\/script>;"/);
    await page.goto(`${page.url()}#search=${encodeURIComponent('<img src=x onerror=alert(1)>')}`);
    await page.reload();
    await says(page, 'matched', /in 2 places/);
    assert.equal(await page.locator('img').count(), 0);
  },

  async empty(page) {
    await says(page, 'selected', /^0 samples/);
    await typeRange(page, 0, 1);
    await press(page, 'i', 'g', 'n');
    await says(page, 'status', /^No samples/);
  },

  // Prints the milliseconds until it is drawn.
  async time(page) {
    await says(page, 'selected', /^1,000,000 samples/);
    console.log(await page.evaluate(() => new Promise(done => requestAnimationFrame(() => done(Math.round(performance.now()))))));
  },
});
