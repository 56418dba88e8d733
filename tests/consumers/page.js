// SPDX-License-Identifier: GPL-2.0-or-later
// page.js CASE FILE: uses the page of `dcprof export` as a person would. page.bats makes the files.
'use strict';

const assert = require('node:assert/strict');

const [, , name, file] = process.argv;
const rows = (page, id) => page.$$eval(`#${id} tbody tr`, found => found.map(row => [...row.cells].map(cell => cell.textContent)));
const says = async (page, id, pattern) => assert.match(await page.textContent(`#${id}`), pattern);

const cases = {
  async tables(page) {
    await says(page, 'selected', /^900 samples/);
    assert.deepEqual((await rows(page, 'functions')).slice(0, 2),
        [['66.67%', '66.67%', 'touch (inlined)', 'shape-nofp'], ['33.33%', '33.33%', 'cold', 'shape-nofp']]);
    assert.match((await rows(page, 'source')).find(row => row[0] === '100.00%')[2], /TOUCH/);
    await page.click('#functions td[title=hot]');
    assert.deepEqual(await rows(page, 'callers'), [['50.00%', 'left'], ['16.67%', 'right']]);
    await page.click('#callers td[title=right]');
    assert.deepEqual(await rows(page, 'callees'), [['33.33%', 'cold'], ['16.67%', 'hot']]);
    await page.click('th:has-text("Total") button');
    assert.equal((await rows(page, 'functions'))[0][1], '100.00%');
    await page.click('th:has-text("Total") button');
    assert.equal((await rows(page, 'functions'))[0][2], 'cold');
    await says(page, 'trust', /0 lost0 cut0 unnamed/);
  },

  async keyboard(page) {
    const press = async (...keys) => { for (const key of keys) await page.keyboard.press(key); };
    await press('/');
    await page.keyboard.type('^(hot|touch)$');
    await says(page, 'matched', /66\.67%/);
    assert.equal((await rows(page, 'functions')).length, 2);
    await press('Tab', ...Array(6).fill('ArrowDown'));
    await says(page, 'status', /^50\.00% .* left$/);
    await press('ArrowRight', 'Enter');
    await says(page, 'function', /^right$/);
    // Zoomed on right, its callee cold begins at the left edge.
    await page.hover('#flame', {position: {x: 20, y: 7.5 * 18}});
    await says(page, 'status', /^33\.33% .* cold$/);
    await press('Escape');
    await page.hover('#flame', {position: {x: 21, y: 7.5 * 18}});
    await says(page, 'status', /^50\.00% .* hot$/);
    await press('i', 'ArrowDown');
    await says(page, 'status', /^66\.67% .* touch \(inlined\)$/);
  },

  async filters(page) {
    await says(page, 'selected', /^400 samples/);
    await page.selectOption('#process', {index: 2});
    await says(page, 'selected', /^100 samples/);
    await page.click('#reset');
    await page.selectOption('#thread', {index: 1});
    await says(page, 'selected', /^300 samples/);
    await page.click('#reset');
    const {x, y, width} = await page.locator('#timeline').boundingBox();
    await page.mouse.move(x + width / 2, y + 20);
    await page.mouse.down();
    await page.mouse.move(x + width + 5, y + 20);
    await page.mouse.up();
    await says(page, 'selected', /^100 samples/);
    await page.fill('#to', await page.inputValue('#from'));
    await page.fill('#from', '0');
    await page.click('#reset');
    await page.selectOption('#event', {index: 1});
    await says(page, 'selected', /^(39|40|41) samples/);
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

  async difference(page) {
    assert.deepEqual((await rows(page, 'functions')).find(row => row[4] === 'cold').slice(0, 3), ['50.00%', '33.33%', '+16.67']);
    await page.hover('#flame', {position: {x: 1000, y: 5.5 * 18}});
    await says(page, 'status', /^62\.50% \(before: 50\.00%\) .* right$/);
    const [red, , blue] = await page.$eval('#flame canvas', canvas => [...canvas.getContext('2d').getImageData(1000, 99, 1, 1).data]);
    assert.ok(red > blue + 50, 'what grew is red');
  },

  async hostile(page) {
    assert.equal((await rows(page, 'functions'))[0][2], process.env.HOSTILE_SHOWN);
    await says(page, 'thread', /<\/script>;"/);
    assert.equal(await page.locator('img').count(), 0);
  },

  // Prints the milliseconds until it is drawn.
  async time(page) {
    await says(page, 'selected', /^1,000,000 samples/);
    console.log(await page.evaluate(() => new Promise(done => requestAnimationFrame(() => done(Math.round(performance.now()))))));
  },
};

require('./browser')(async page => {
  await page.goto(`file://${require('node:path').resolve(file)}`);
  await cases[name](page);
});
